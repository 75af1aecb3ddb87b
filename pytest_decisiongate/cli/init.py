"""`decisiongate init`: from a file of labelled rows, or a benchmark's name, to an eval."""

import os
import re
import unicodedata
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from pytest_decisiongate.benchmarks import BENCHMARKS, find_benchmark
from pytest_decisiongate.cli import templates
from pytest_decisiongate.cli.columns import FORMATS, add_column_flags, add_flag, label_flags
from pytest_decisiongate.cli.shared import add_accept_downloads, say
from pytest_decisiongate.core.acting import OUT_OF_SCOPE
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown, write_lines
from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.question import Question, members
from pytest_decisiongate.core.shell import quoted
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data import own_rows
from pytest_decisiongate.data.definition import DEFAULT_SEED, TableDefinition
from pytest_decisiongate.data.frozen import Contents
from pytest_decisiongate.data.labels import folded
from pytest_decisiongate.data.manifest import Manifest
from pytest_decisiongate.data.never_empty import ever_empty
from pytest_decisiongate.data.repeats import mostly_repeats
from pytest_decisiongate.data.sheets.uniform import first_draws, require_uniform
from pytest_decisiongate.data.toml_file import validated
from pytest_decisiongate.run.project import (
    EVALS,
    LANDMARK,
    Project,
    check_suite_name,
    is_suite_name,
)

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_WHICH_REPEATS = (
    "most rows of {file} repeat the text of an earlier row. Which are they?\n"
    "  --repeats traffic  real requests, which came in that often. Each counts as evidence\n"
    "  --repeats copies   rows that were copied, as to balance the labels. Each text counts once"
)
_OPTIONS_SHOWN = 30


def add_init(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("init", help="set up tests from a file of labelled rows, or a benchmark")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", type=Path, metavar="FILE", help=FORMATS)
    source.add_argument("--benchmark", metavar="NAME", help=f"one of: {', '.join(BENCHMARKS)}")
    source.add_argument("--adapter", action="store_true", help="set up `pytest evals -m adapter`")
    add_column_flags(parser)
    meaning = "the question's wording, one for each --label"
    add_flag(parser, "--instructions TEXT", meaning, repeatable=True)
    add_flag(parser, "--name NAME", "the suite's name. Default: the file's")
    add_flag(parser, "--split COL", "train, calibration or test. Default: every row is scored")
    add_flag(parser, "--repeats KIND", "what rows with the same text are: traffic, or copies")
    add_accept_downloads(parser)
    parser.set_defaults(run=_init)


def _init(options: Namespace) -> int:
    project = Project.find([Path.cwd()])
    root = _root_for(project)
    if options.adapter:
        return _init_adapter(root, is_project=Project.at(root) is not None)
    name = options.name or options.benchmark or name_from(options.file)
    benchmark = find_benchmark(options.benchmark) if options.benchmark else None
    if benchmark and (options.state or options.label):
        raise DecisionGateError("--state and --label are for a FILE, not for --benchmark.")
    check_suite_name(name)
    folder, eval_path = root / "fixtures" / name, root / EVALS / f"test_{name}.py"
    for path in (folder / "suite.toml", folder / "manifest.json", eval_path):
        if os.path.lexists(path):
            raise DecisionGateError(
                f"{shown(path)} exists, and init never overwrites. Choose another --name, or after "
                f"an edit to the data run: decisiongate freeze {name}"
            )

    if benchmark:
        contents = benchmark.build(DEFAULT_SEED)
        if not options.accept_downloads:
            benchmark.check_downloads(contents)
        suite_file = templates.benchmark_file(options.benchmark, benchmark)
    else:
        contents, suite_file = _from_table(options, name, folder)

    is_lazy = isinstance(contents.base[0], LazyItem)
    if is_lazy:
        eval_file = templates.long_input_eval_file(name)
    else:
        eval_file = templates.eval_file(name, list(_questions_in(contents)))
    files = {folder / "suite.toml": suite_file, eval_path: eval_file}
    files[folder / "manifest.json"] = Manifest.of(contents, DEFAULT_SEED).text()
    written = write_all(files | _package_file(root, eval_path))

    if is_lazy:  # Each item has options of its own, and tfidf has nothing to learn from.
        print(f"Suite {name}: {counted(len(contents.base), 'generated item')}\n\n{written}")
        print(f"{_next(root)}  pytest evals -m {name} --model=jev")
        return 0
    for line in _understood(name, contents):
        say(line)
    print(f"\n{written}")
    print(
        f"{_next(root)}"
        "  pytest evals                                # no key needed: a TF-IDF model to beat\n"
        "  pytest evals --model=jev --snapshot-update  # record a baseline for CI"
    )
    return 0


def _root_for(project: Project | None) -> Path:
    """A service with a build file of its own is a project of its own, even inside another."""
    here = Path.cwd()
    if not project:
        return here
    inside = takewhile(lambda folder: folder != project.root, (here, *here.parents))
    services = (each for each in inside if any((each / name).is_file() for name in _BUILD_FILES))
    return next(services, project.root)


def _next(root: Path) -> str:
    move = "" if root == Path.cwd() else f"  cd {quoted(os.path.relpath(root))}\n"
    return f"\nNext:\n{move}"


def _init_adapter(root: Path, *, is_project: bool) -> int:
    eval_path = root / EVALS / "test_adapter.py"
    if os.path.lexists(eval_path):
        raise DecisionGateError(f"{shown(eval_path)} exists, and init never overwrites.")
    files = {eval_path: templates.ADAPTER_EVAL} | _package_file(root, eval_path)
    print(write_all(files if is_project else files | {root / LANDMARK: templates.LANDMARK}))
    print(f"{_next(root)}  pytest evals -m adapter --model=python:package.module:function")
    return 0


def write_all(files: dict[Path, str]) -> str:
    """All or none, since init would refuse to go on from half of them."""
    try:
        for path, text in files.items():
            write_lines(path, [text.rstrip("\n")])
    except DecisionGateError:
        for path in filter(Path.is_file, files):
            path.unlink()
        raise
    return "\n  ".join(["Wrote", *map(shown, sorted(files))])


def name_from(file: Path) -> str:
    stem = Path(file.stem).stem if file.suffix.lower() == ".gz" else file.stem
    plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9]+", "_", plain.lower()).strip("_")[:50]
    return next(filter(is_suite_name, (name, f"{name}_data", f"data_{name}".rstrip("_"))), "data")


def _from_table(options: Namespace, name: str, folder: Path) -> tuple[Contents, str]:
    if not options.state or not options.label:
        raise DecisionGateError(
            "name the column that the model sees with --state, and the right answer's with --label."
        )
    keys = ["id", "out_of_scope", "split", "cluster", "repeats", "weight", "state"]
    keys += ["sheet", "encoding", "delimiter"]
    table: dict[str, Any] = {key: getattr(options, key) for key in keys} | {
        "data": _relative(options.file.absolute(), folder),
        "segments": options.segment,
        "unlabelled": options.unlabelled,
        "questions": {label: {"label": label} for label in options.label},
    }
    rows = own_rows.read_rows(validated(TableDefinition, table, "init"), options.file)
    if first_draws(rows[0].table):
        require_uniform(rows[0].table)
        table["repeats"] = options.repeats or "traffic"
        typed = (folded(row.text(column)) for row in rows for column in options.label)
        table["out_of_scope"] = options.out_of_scope or (
            OUT_OF_SCOPE if OUT_OF_SCOPE in typed else None
        )
    flags = label_flags(options)
    table["questions"] = flags.questions(dict.fromkeys(flags.columns, rows), rows[0].table.nested)
    definition = validated(TableDefinition, table, "init")
    contents = own_rows.build(definition, rows)
    if not definition.repeats and mostly_repeats(contents.base):
        raise DecisionGateError(_WHICH_REPEATS.format(file=shown(options.file)))
    if contents.places:
        flags.ask_about_minus_one(contents.places.options)
    rows_kept = [item for each in contents.conditions for item in each.items]
    multis = {name for name, asked in _questions_in(contents).items() if asked.type == "multi"}
    if always_labelled := multis - ever_empty([*rows_kept, *contents.training]):
        for question in always_labelled:
            table["questions"][question]["if_none"] = "top"
        definition = validated(TableDefinition, table, "init")
        contents = own_rows.build(definition, rows)
    labels = dict.fromkeys(definition.questions, ()) | {
        question: asked.labels for question, asked in _questions_in(contents).items()
    }
    return contents, templates.suite_file(name, definition, labels)


def _questions_in(contents: Contents) -> dict[str, Question]:
    return {name: asked for item in contents.base for name, asked in item.questions.items()}


def _relative(file: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return file.as_posix()


def _package_file(root: Path, eval_path: Path) -> dict[Path, str]:
    """pytest refuses two test files of one name, unless one is in a package.

    A folder that is in use stays as it is if it can, since its files may import each other.
    """
    path = eval_path.with_name("__init__.py")
    in_use = any(eval_path.parent.glob("*.py"))
    if path.exists() or (in_use and not any(root.glob(f"test*/**/{eval_path.name}"))):
        return {}
    return {path: "# Lets an eval share its name with a unit test."}


def _understood(name: str, contents: Contents) -> Iterator[str]:
    items = contents.base
    training = f", {counted(len(contents.training), 'training row')}" if contents.training else ""
    yield f"Suite {name}: {counted(len(items), 'row')} to score{training}"
    for question, asked in _questions_in(contents).items():
        golds = [item.gold[question] for item in items if question in item.gold]
        counts = Counter(label for gold in golds for label in members(gold))
        ranked = sorted(asked.labels, key=lambda label: -counts[label])
        if len(ranked) > _OPTIONS_SHOWN:  # The rarest are the likeliest typos.
            ranked[_OPTIONS_SHOWN - 10 : -10] = [""]
        listed = [
            f"{excerpt(label, 40)} ({counts[label]:,})" if label else "..." for label in ranked
        ]
        listed += [f"{golds.count(()):,} with no label"] if () in golds else []
        listed += [f"{golds.count(None):,} out of scope"] if None in golds else []
        size = counted(len(asked.labels), "option")
        yield f"Question {excerpt(question)}, a {asked.type} with {size}: {', '.join(listed)}"
        if asked.if_none == "top":
            yield (
                "Note: every row has a label, so where none reaches 0.5 the likeliest is selected. "
                'If real inputs can have none, set if_none = "empty" in suite.toml'
            )
        if () in golds:
            yield (
                "Note: an empty cell means that no label applies. If such rows are not labelled, "
                'set blank = "skip" in suite.toml'
            )
    yield from (f"Note: {note}" for note in contents.notes)
