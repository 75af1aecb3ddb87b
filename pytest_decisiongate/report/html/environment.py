"""What every page shares: the templates' filters, the style, and a policy that allows no more."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pytest_decisiongate.core.text import counted, dollars, shown_cut, title
from pytest_decisiongate.report.html import needle, plots, wording
from pytest_decisiongate.report.html.conditions import moved
from pytest_decisiongate.report.html.plots import Bars
from pytest_decisiongate.report.html.summaries import filled_places, shade
from pytest_decisiongate.report.run_verdict import missed_rows, what_fell

_SIGNS = {"failed": "✕", "open": "?", "passed": "✓"}


def rendered(template: str, **values: Any) -> str:
    style, script = _asset("page.css"), _asset("page.js")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    values |= {"style": style, "script": script, "policy": policy}
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(str(__package__)),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    numbers = wording.number, wording.percent, wording.signed, wording.duration, dollars, shown_cut
    others = counted, wording.measure_name, filled_places, shade, needle.legend, needle.across
    environment.filters |= {
        each.__name__: each for each in (*numbers, *others, missed_rows, what_fell)
    }
    environment.tests |= {"moved": moved, "bars": lambda figure: isinstance(figure, Bars)}
    environment.globals |= {"frame": plots, "place": title, "label": wording.label, "signs": _SIGNS}
    return environment


def _finalize(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.visible(value) if is_text else value


def _asset(name: str) -> Markup:
    return Markup(files(str(__package__)).joinpath(name).read_text(encoding="utf-8"))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
