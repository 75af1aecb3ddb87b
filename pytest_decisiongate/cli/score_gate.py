"""The commands with which `decisiongate score` ends, which turn its file into a gate."""

from argparse import Namespace
from collections.abc import Iterator, Mapping

from pytest_decisiongate.cli.init import name_from
from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import printable
from pytest_decisiongate.run.scored_file.answers import Answers
from pytest_decisiongate.run.scored_file.gold import Gold
from pytest_decisiongate.run.scored_file.table import Scored

_OF_THE_FILE = ("sheet", "encoding", "delimiter")
_OF_THE_LOG = ("predicted", "confidence", "probabilities", "positive", "answers", *_OF_THE_FILE)
_OF_THE_LABELS = (
    "options",
    "unlabelled",
    "segment",
    "out_of_scope",
    "separator",
    "cluster",
    "weight",
)


def gate_commands(options: Namespace, scored: Scored) -> Iterator[str]:
    gold, answers = scored.gold, scored.answers
    if gold and answers and (commands := _with_a_suite(options, gold, answers)):
        yield "To fail CI when a later file is worse, record a baseline and commit it:"
    else:
        yield "To fail CI when a later file, LATER, is worse on the same rows:"
        commands = _with_reports(options)
    yield from (printable(f"  {command_line(command)}") for command in commands)
    if options.risk is not None:
        yield "The gate reads its risk from pyproject.toml, so put this there:"
        yield f"  [tool.decisiongate]\n  risk = {options.risk:g}"


def _with_a_suite(options: Namespace, gold: Gold, answers: Answers) -> list[list[str]]:
    """Nothing unless each row has a text, and its answer can be found again."""
    definition, name = gold.definition, name_from(options.file)
    settings = {key: value for key in _OF_THE_LOG if (value := getattr(options, key))}
    parts = [f"recorded:{options.file}", *(f"{key}={value}" for key, value in settings.items())]
    is_paired_in_order = answers.is_apart and not answers.id_column
    if not gold.states or None in gold.states or is_paired_in_order or "," in "".join(parts):
        return []
    types = [question.type for question in definition.questions.values()]
    found = {
        "state": definition.state,
        "label": definition.label_columns,
        "id": definition.id,
        "type": types if set(types) != {"choice"} or options.type else (),
    }
    given = {key: getattr(options, key) for key in (*_OF_THE_LABELS, *_OF_THE_FILE)}
    # In a file of predictions each row was a request, and was scored here as one.
    if len(set(map(str, gold.states))) < len(gold.states):
        given["repeats"] = "traffic"
    model = f"--model={','.join([*parts, f'name={name}'])}"
    return [
        ["decisiongate", "init", str(gold.path), *_flags(found | given)],
        ["pytest", "evals", "-m", name_from(gold.path), model, "--snapshot-update"],
    ]


def _with_reports(options: Namespace) -> list[list[str]]:
    keys = ("gold", "label", "type", "state", "id", *_OF_THE_LABELS, *_OF_THE_LOG)
    flags, score = _flags({key: getattr(options, key) for key in keys}), ["decisiongate", "score"]
    return [
        [*score, str(options.file), *flags, "--report=baseline"],
        [*score, "LATER", *flags, "--report=later"],
        ["decisiongate", "compare", "baseline", "later"],
    ]


def _flags(values: Mapping[str, object]) -> list[str]:
    return [
        f"--{key.replace('_', '-')}={each}"
        for key, value in values.items()
        for each in (value if isinstance(value, list | tuple) else [value])
        if each is not None
    ]
