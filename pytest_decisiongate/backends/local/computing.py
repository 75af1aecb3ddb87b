"""How a network is run: its device, its share of the cores, its batches, and softmax."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError


def find_device(wanted: str | None) -> str:
    """By default the best one. A device that this machine lacks is refused."""
    import torch

    best = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    if wanted in (None, "auto"):
        return str(best.type) if best else "cpu"
    count = torch.accelerator.device_count() if best else 0
    present = ["cpu", *([best.type] if best else []), *(f"{best}:{n}" for n in range(count))]
    if wanted not in present:
        raise DecisionGateError(
            f"torch has no device {wanted!r} on this machine. Choose from: {', '.join(present)}."
        )
    return str(wanted)


def thread_share() -> int | None:
    """The threads that an xdist worker may use. None leaves the libraries their own number."""
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT") or 1)
    if workers == 1 or os.environ.get("OMP_NUM_THREADS"):
        return None
    from joblib import cpu_count  # Unlike the standard library's, it knows a container's limit.

    return max(int(cpu_count(only_physical_cores=True)) // workers, 1)


def limit_torch_threads() -> None:
    if threads := thread_share():
        import torch

        torch.set_num_threads(threads)
        os.environ.setdefault("RAYON_NUM_THREADS", str(threads))  # The tokenizers' own pool.


def limited_blas_threads() -> AbstractContextManager[Any]:
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[Any] = threadpool_limits(thread_share())
    return limits


def batches(
    lengths: Sequence[int], fits: Callable[[int, int], bool], most_padding: float = math.inf
) -> Iterator[list[int]]:
    """Positions in groups of like length, longest first so that memory fails early if at all.

    A group grows while `fits(rows, padded length)`, and always has one row.
    """
    batch: list[int] = []
    padding = 0
    for n in sorted(range(len(lengths)), key=lambda n: -lengths[n]):
        padding += lengths[batch[0]] - lengths[n] if batch else 0
        if batch and (padding > most_padding or not fits(len(batch) + 1, lengths[batch[0]])):
            yield batch
            batch, padding = [], 0
        batch.append(n)
    if batch:
        yield batch


def softmax(logits: Sequence[float]) -> list[float]:
    highest = max(logits)
    weights = [math.exp(logit - highest) for logit in logits]
    total = math.fsum(weights)
    return [weight / total for weight in weights]
