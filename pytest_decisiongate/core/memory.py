"""Keeps the garbage collector from searching, again and again, what a run holds until its end."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_collection() -> Iterator[None]:
    """For our own work in bulk, which makes many objects and no cycles. Not for a model's code."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
