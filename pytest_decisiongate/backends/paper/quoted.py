"""The accuracies that the paper publishes: its first repeat of each base condition."""

BENCHMARKS = (
    *("typed_decisions", "clinc", "banking77", "goemotions"),
    *("emotion", "politeness", "power", "derailment"),
)
ACCURACIES: dict[str, tuple[float | None, ...]] = {
    "jev-1.13.0": (0.7315, 0.913, 0.821, 0.604, 0.504, 0.657, 0.608, 0.558),
    "laya-en": (0.3665, None, 0.010, 0.524, 0.504, 0.373, 0.508, 0.568),
    "laya-ml": (0.349, 0.005, 0.013, 0.526, 0.396, 0.365, 0.482, 0.552),
    "kev-0.8b": (0.451, 0.685, 0.830, 0.555, 0.516, 0.476, 0.520, 0.530),
    "kev-9b": (0.712, 0.850, 0.849, 0.608, 0.528, 0.476, 0.594, 0.530),
    "decider-2b": (0.5875, 0.860, 0.828, 0.618, 0.803, 0.464, 0.534, 0.514),
    "this-that-1.0": (0.597, 0.863, 0.828, 0.612, 0.805, 0.414, 0.530, 0.516),
    "nimble-9b": (0.6855, 0.860, 0.843, 0.596, 0.514, 0.516, 0.554, 0.556),
    "comparator-open": (0.680, 0.728, 0.659, 0.585, 0.464, 0.653, 0.576, 0.554),
    "comparator-open2": (0.7245, 0.683, 0.765, 0.530, 0.398, 0.655, 0.616, 0.534),
    "comparator-open2-ll": (0.733, 0.912, 0.800, 0.585, 0.464, 0.659, 0.618, 0.534),
    "comparator-open2-think": (0.7205, 0.928, 0.825, 0.606, 0.518, 0.645, 0.634, 0.542),
    "comparator-gemma": (0.7405, 0.942, 0.821, 0.573, 0.474, 0.661, 0.614, 0.588),
    "comparator-gemma-ll": (0.742, 0.940, 0.818, 0.571, 0.474, 0.661, 0.612, 0.588),
    "comparator-mistral": (0.6055, 0.757, 0.679, 0.226, 0.243, 0.651, 0.558, 0.586),
    "comparator-mistral-ll": (0.6555, 0.782, 0.662, 0.577, 0.454, 0.689, 0.580, 0.574),
    "baseline-nli-deberta-v3-base": (0.411, 0.507, 0.683, 0.490, 0.651, 0.400, 0.514, 0.514),
    "baseline-bge-small-lr": (0.7015, 0.948, 0.937, 0.677, 0.675, 0.580, 0.592, 0.528),
    "baseline-bert-base": (None, 0.940, None, None, None, None, None, None),
    "baseline-deberta-large": (0.793, 0.953, 0.950, 0.756, 0.938, 0.729, 0.586, 0.592),
}
"""By the name of the model's folder, in the order of `BENCHMARKS`."""
ROUNDING = 0.0005 + 1e-9
"""No more lies between a figure and what it rounds. One decision is at least three times that."""

# A trained classifier has a folder for each of its training sets.
_TRAINING_SETS = ("clinc", "banking", "goemo", "d1", "d3")


def quoted_accuracy(model: str, benchmark: str) -> float | None:
    family, _, ending = model.rpartition("-")
    row = ACCURACIES.get(family if ending in _TRAINING_SETS else model)
    return row[BENCHMARKS.index(benchmark)] if row else None
