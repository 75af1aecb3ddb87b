"""How many errors a threshold may show and still be certified, whichever threshold is picked.

Take the decisions from the surest down. If each were wrong with probability exactly `risk`, the
count of errors would be a Bernoulli walk. The boundary is drawn so that this walk touches it,
anywhere, with probability at most `failure`.

That one walk is the worst case for every population. Give each decision a uniform number, low for
the errors and high for the right answers, in the order of their confidence. At a threshold whose
true risk exceeds `risk`, the sample then has the right answers of some point on the walk, and at
least its errors. So a sample can be under the boundary at a bad threshold only if the walk touches
it, given that the boundary rises by at most one error a step. Nothing is assumed of ties, of
calibration, or of risk rising as the threshold falls.
"""

from functools import lru_cache

import numpy as np

from pytest_decisiongate.stats.resampling import Ints

# The budget is spent as (accepted / all) ** 0.5. A higher power gains a little coverage for strong
# models and loses most of it for weak ones, whose only safe thresholds are strict.
_SPENDING_POWER = 0.5
_NEGLIGIBLE = 1e-18


@lru_cache(maxsize=64)
def allowed_errors(size: int, risk: float, failure: float) -> Ints:
    """For 0 to `size` accepted decisions, the most errors that pass; -1 where none do."""
    allowed = np.full(size + 1, -1, dtype=np.intp)
    step = np.array([risk, 1 - risk])
    # walks[n] is the chance of `fewest + n` errors, without having touched the boundary.
    walks, fewest, spent = np.ones(1), 0, 0.0
    for accepted in range(1, size + 1):
        walks = np.correlate(walks, step, "full")  # As convolve, with less checking at each step.
        if spent + walks[0] <= failure * (accepted / size) ** _SPENDING_POWER:
            spent, walks, fewest = spent + walks[0], walks[1:], fewest + 1
        if walks[-1] < _NEGLIGIBLE:
            spent, walks = spent + walks[-1], walks[:-1]
        allowed[accepted] = fewest - 1
    allowed.flags.writeable = False
    return allowed
