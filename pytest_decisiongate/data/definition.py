"""`suite.toml`: where the rows come from and what is asked."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pytest_decisiongate.core.files import check_format, shown
from pytest_decisiongate.core.question import NOUL_KEYS, QuestionType
from pytest_decisiongate.core.shell import quoted
from pytest_decisiongate.core.text import to_json
from pytest_decisiongate.data.toml_file import Section, read_toml, validated

FORMAT = 1
DEFAULT_SEED = 20260924


def _one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _with_descriptions(options: Any) -> Any:
    if isinstance(options, dict):
        return {name: None if text == "" else text for name, text in options.items()}
    if not isinstance(options, list):
        return options
    names = [str(name) for name in options]
    if len(set(names)) < len(names):
        raise ValueError("an option is listed twice")
    return dict.fromkeys(names)


Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
Repeats = Literal["traffic", "copies"]


class TermsDefinition(Section):
    """What a question's policy must keep to. It is not frozen with the items."""

    max_miss: dict[str, Any] | None = None
    max_risk: dict[str, Any] | None = None
    costs: dict[str, Any] | None = None


class QuestionDefinition(TermsDefinition):
    type: QuestionType = "choice"
    label: str | None = None
    """The column of gold labels. By default it has the question's name."""
    instructions: str | None = None
    options: Annotated[dict[str, str | None] | None, BeforeValidator(_with_descriptions)] = None
    soft: str | dict[str, str] | None = None
    """The column of soft gold, or a column for each label."""
    separator: str | None = Field(None, min_length=1)
    blank: Literal["none", "skip"] | None = None
    if_none: Literal["empty", "top"] | None = None
    groups: dict[str, Names] | None = Field(None, min_length=2)
    rule: str | None = None
    """The function that composes its label from the other questions' answers."""

    def label_column(self, name: str) -> str | None:
        """None if gold is the likeliest label of the soft gold."""
        return self.label or (None if self.soft else name)

    @property
    def soft_columns(self) -> list[str]:
        return [self.soft] if isinstance(self.soft, str) else list((self.soft or {}).values())

    @model_validator(mode="after")
    def _check_keys_of_the_type(self) -> Self:
        if self.type == "multi" and self.soft:
            raise ValueError("a multi-label question cannot have `soft` gold")
        if self.rule is not None and not all(self.rule.partition(":")):
            raise ValueError('`rule` names no function. Write rule = "package.module:function"')
        if self.rule and self.type == "multi":
            raise ValueError(
                "a multi-label question cannot have a `rule`. Ask a yes/no question for each label"
            )
        if self.groups and self.type != "choice":
            raise ValueError('`groups` needs type = "choice"')
        if self.type != "multi" and (self.separator or self.blank or self.if_none):
            raise ValueError('`separator`, `blank` and `if_none` need type = "multi"')
        if self.type == "noul" and not set(self.options or ()) <= set(NOUL_KEYS):
            raise ValueError("a yes/no question's options can only describe `true` and `false`")
        if self.type == "noul" and not self.instructions and not any((self.options or {}).values()):
            raise ValueError(
                "a yes/no question needs `instructions`, or `options` that describe both answers"
            )
        return self


class _Definition(Section):
    format: int = FORMAT
    description: str | None = None
    seed: int = Field(DEFAULT_SEED, ge=0)
    stress: Names = ()
    option_counts: tuple[Annotated[int, Field(ge=2)], ...] = Field((5, 20, 50, 150), min_length=1)
    paper_subsets: bool = False
    out_of_scope_description: str = "None of the other options: the request is out of scope"
    shares: dict[str, Any] | None = None
    """By label, or by one question and then label. They are checked against the rows."""


class BenchmarkDefinition(_Definition):
    """A suite that a built-in recipe makes."""

    benchmark: str
    settings: dict[str, Any] | None = None
    """For the benchmark to check."""
    questions: dict[str, TermsDefinition] = Field(default={})


class TableDefinition(_Definition):
    """A suite made from a file of labelled rows. Most values name its columns."""

    data: str
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    state: Names = Field(min_length=1)
    id: str | None = None
    cluster: str | None = None
    repeats: Repeats | None = None
    split: str | None = None
    required: str | None = None
    weight: str | None = None
    segments: Names = ()
    out_of_scope: str | None = None
    unlabelled: Names = ()
    """What a label cell holds, besides nothing, when its row has no label."""
    questions: dict[str, QuestionDefinition] = Field(min_length=1)

    @property
    def label_columns(self) -> list[str]:
        columns = ((q.label_column(name), *q.soft_columns) for name, q in self.questions.items())
        return [column for each in columns for column in each if column]

    @property
    def columns(self) -> list[str]:
        roles = filter(None, (self.id, self.cluster, self.split, self.required, self.weight))
        named = (*self.state, *self.label_columns, *roles, *self.segments)
        return list(dict.fromkeys(named))

    def place_of(self, key: str, question: str | None = None) -> str:
        """Where the user sets a key, for messages."""
        of = f"the `{key}` of question {question!r}" if question else f"`{key}`"
        return f"{of} in suite.toml"

    def how_to_set(self, **values: str | list[str]) -> str:
        settings = (f"{key} = {to_json(value)}" for key, value in values.items())
        return f"set {' and '.join(settings)} in suite.toml"

    @model_validator(mode="after")
    def _weigh_in_one_way(self) -> Self:
        if self.weight and self.shares is not None:
            raise ValueError("`weight` and `shares` both say what a row stands for. Keep one")
        return self

    @model_validator(mode="after")
    def _keep_gold_from_the_model(self) -> Self:
        state = {column.strip().casefold() for column in self.state}
        for column in self.label_columns:
            if column.strip().casefold() in state:
                raise ValueError(
                    f"`state` names the label column {column!r}, so models would see it"
                )
        return self


class FlagDefinition(TableDefinition):
    """From a command line, for rows that are scored and never asked, and so need no state."""

    state: Names = ()

    def place_of(self, key: str, question: str | None = None) -> str:
        prefix = f" {question}=A,B" if question and len(self.questions) > 1 else ""
        return f"--{key.replace('_', '-')}{prefix}"

    def how_to_set(self, **values: str | list[str]) -> str:
        flags = (
            f"{self.place_of(key)}={quoted(each)}"
            for key, value in values.items()
            for each in _one_or_many(value)
        )
        return f"pass {' '.join(flags)}"


Definition = BenchmarkDefinition | TableDefinition


def read_definition(path: Path) -> Definition:
    table = read_toml(path)
    if isinstance(table.get("format"), int):
        check_format(path, table["format"], FORMAT)
    if "benchmark" in table:
        return validated(BenchmarkDefinition, table, shown(path))
    return validated(TableDefinition, table, shown(path))
