"""Keeps the garbage collector from searching, again and again, what a run holds until its end."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_collection() -> Iterator[None]:
    """For work in bulk that makes many objects and keeps them. Not for while a model answers."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
