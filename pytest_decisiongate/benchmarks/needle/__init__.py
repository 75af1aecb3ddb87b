"""The needle test: generated contexts in which one factor varies at a time."""

from pathlib import Path

from pytest_decisiongate.benchmarks.benchmark import Benchmark, Configuration
from pytest_decisiongate.benchmarks.needle.filler import read_prose
from pytest_decisiongate.benchmarks.needle.items import Generator
from pytest_decisiongate.benchmarks.needle.settings import EXAMPLE, FirstSettings, Settings
from pytest_decisiongate.benchmarks.needle.tokens import read_tokenizer
from pytest_decisiongate.data.frozen import BASE, Condition, Contents


def build(seed: int, settings: Settings | None = None, folder: Path = Path()) -> Contents:
    settings = settings or Settings.model_validate({})
    tokenizer = read_tokenizer(settings.tokenizer, folder)
    prose = read_prose(settings.filler, folder)
    generator = Generator(seed, settings, tokenizer, prose)
    base = Condition(BASE, BASE, list(generator.items()))
    return Contents([base], training=[], downloads=generator.sources, edition=settings.edition)


BENCHMARK = Benchmark(
    build,
    description="Where does a model break? 1,600 requests over length, depth, options and "
    "updates, or 7,650 on the full grid",
    labels="Computed by the program that writes each context, and not reviewed by people",
    licence="Generated on your machine, with no third-party text",
    citation="After Wang Yang's needle test of Jev, github.com/uservan/jevneedlebench",
    configuration=Configuration((FirstSettings, Settings), build, EXAMPLE),
    computed_gold=True,
    lazy=True,
)
