"""The terminal summary of `-m adapter`."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.report.lines import WIDTH, wrapped

_CHECK, _STATUS = 21, 10
PROOFS = ("choice_keys", "neutral_keys", "noul_keys", "native")
NOT_PROVEN = (
    "NOT PROVEN: no check shows that the state reaches the model, or that each probability "
    "is under the right key. Try an abler model, or give the backend a native(request)."
)


def conformance_lines(findings: Sequence[Mapping[str, str]]) -> Iterator[str]:
    """`findings` are sorted by model."""
    for model, group in groupby(findings, key=lambda each: each["model"]):
        yield from wrapped(f"the adapter of {model}")
        found = list(group)
        for each in found:
            lead = f"  {each['check']:<{_CHECK}}{each['status']:<{_STATUS}}"
            lines = textwrap.wrap(excerpt(each["text"], 300), WIDTH - len(lead)) or [""]
            yield (lead + lines[0]).rstrip()
            yield from (" " * len(lead) + line for line in lines[1:])
        proofs = [each for each in found if each["check"] in PROOFS]
        if proofs and all(each["status"] == "unproven" for each in proofs):
            yield from wrapped(f"  {NOT_PROVEN}")
        yield ""
