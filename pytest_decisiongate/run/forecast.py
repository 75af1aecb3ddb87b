"""`--dg-dry-run`: what a run would ask, and roughly what that would cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.tokens import tokens_of
from pytest_decisiongate.run.dispatcher import Dispatcher
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.session import Run


@dataclass
class Forecast:
    subject: str
    requests: int = 0
    stored: int = 0
    tokens: int = 0
    cost: float | None = 0.0
    remark: str = ""


class Forecaster:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._counted: set[tuple[str, str]] = set()

    def of(
        self, suite: str, condition: str, model: Model, ids: Sequence[str]
    ) -> Iterator[Forecast]:
        """A cascade has one for each stage, the second as if everything were escalated."""
        for number, stage in enumerate(model.stages or [model]):
            name = f"{model.name} ({stage.name})" if model.stages else model.name
            forecast = Forecast(f"{name} on {suite}", remark="at most" if number else "")
            try:
                source = self._run.source(suite, condition, replace(stage, name=name), ids)
            except Unsupported as reason:
                forecast.remark = f"skips: {reason}"
            else:
                if isinstance(source, Dispatcher):
                    in_part = number and model.backend.per == "decision"
                    self._add(forecast, source, in_part=bool(in_part))
            yield forecast

    def _add(self, forecast: Forecast, source: Dispatcher, *, in_part: bool) -> None:
        """`in_part`: only some of an item's questions may be asked, which no stored answer fits."""
        model, answers = source.model, source.answers
        partial = [item for item in source.selected if in_part and len(item.questions) > 1]
        whole = [item for item in source.selected if not in_part or len(item.questions) == 1]
        missing = answers.load(whole)
        forecast.stored = len(answers.distinct(whole)) - len(missing)
        # Another condition or suite may make the same request.
        new = [item for item in missing if (model.identity, answers.key(item)) not in self._counted]
        self._counted |= {(model.identity, answers.key(item)) for item in new}
        for item in (*new, *partial) if answers.scope.mode != "offline" else ():
            request = answers.responder.request(item)
            estimate = model.abilities.estimate
            reply = estimate(request) if estimate else Reply(input_tokens=tokens_of(request))
            cost = reply.priced(model.abilities.price).cost
            forecast.requests += 1
            forecast.tokens += (reply.input_tokens or 0) + (reply.output_tokens or 0)
            if not model.is_free:
                known = cost is not None and forecast.cost is not None and not model.hourly_rate
                forecast.cost = (forecast.cost or 0) + (cost or 0) if known else None
