import gzip
import json
from types import SimpleNamespace

import pytest

from support.logs import TWO, by_recorded, by_score


@pytest.fixture(params=[by_score, by_recorded])
def read(request, project):
    """`line` makes a row's answer from its gold label: an object, or cells below `header`."""

    def read(line, gold=TWO, header=None, flags=None, packed=False, **settings):
        rows = "".join(f'{n},note {n},"{label}"\n' for n, label in enumerate(gold))
        project.write("gold.csv", f"id,text,label\n{rows}")
        said = [line(each) for each in gold] if callable(line) else line
        if header:
            lines = [f"id,{header}", *(f"{n},{each}" for n, each in enumerate(said))]
        else:
            lines = [json.dumps({"id": n} | each) for n, each in enumerate(said)]
        name, text = "log.csv" if header else "log.jsonl", "\n".join(lines).encode()
        name += ".gz" * packed
        (project.root / name).write_bytes(gzip.compress(text) if packed else text)
        card, provenance = request.param(project, name, flags or {}, settings)
        return SimpleNamespace(card=card, notes=" ".join(provenance["reading"]), **provenance)

    return read
