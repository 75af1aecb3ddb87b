"""`index.html` of a run on several projects."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.report.run_verdict import Verdict


def overview_page(verdict: Verdict, projects: Sequence[Record]) -> str:
    package = str(__package__)
    environment = Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    style = Markup(files(package).joinpath("page.css").read_text(encoding="utf-8"))
    template = environment.get_template("overview.html")
    return template.render(verdict=verdict, projects=projects, style=style)
