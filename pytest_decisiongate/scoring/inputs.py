"""Reads the arguments of `score`: lists, arrays, tensors, Series and data frames."""

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.core.errors import BadInput
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.stats.resampling import Floats


class Inputs:
    """Arguments that must all describe the same rows, in the same order."""

    def __init__(self) -> None:
        self.frame_library: str | None = None
        self._rows: tuple[str, int] | None = None
        self._index: tuple[str, Any] | None = None

    def array(self, name: str, given: Any) -> NDArray[Any]:
        """With a first axis of rows. What is not an array already stays Python's objects."""
        values = plain_array(name, given)
        if (library := type(given).__module__.partition(".")[0]) in ("pandas", "polars"):
            self.frame_library = self.frame_library or library
        first, rows = self._rows = self._rows or (name, len(values))
        if not rows:
            raise BadInput(f"`{name}` is empty. Pass at least one row.")
        if len(values) != rows:
            raise BadInput(
                f"`{name}` has {len(values):,} rows and `{first}` has {rows:,}. Pass one row for "
                "each decision, in the same order."
            )
        if hasattr(given, "index") and hasattr(index := given.index, "equals"):
            first, theirs = self._index = self._index or (name, index)
            if not theirs.equals(index):
                raise BadInput(
                    f"`{name}` and `{first}` have different indexes, so their rows may not belong "
                    f"together. Align them with .loc[{first}.index], or if they are in the same "
                    "order already, pass one of them as .to_numpy()."
                )
        return values

    def column(self, name: str, given: Any, *, complete: bool = True) -> Column[Any]:
        """One value a row. Unless `complete`, it may be missing."""
        return as_column(name, self.array(name, given), complete=complete)

    def numbers(self, name: str, given: Any) -> Floats:
        return one_a_row(name, as_floats(name, self.array(name, given)))


def plain_array(name: str, given: Any) -> NDArray[Any]:
    if hasattr(given, "detach"):  # torch has types that numpy lacks.
        tensor = given.detach().cpu()
        given = (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    elif hasattr(given, "toarray"):
        given = given.toarray()
    elif type(given).__name__ == "MaskedArray":  # As an array it would lose its mask.
        given = given.tolist()
    elif type(getattr(given, "dtype", None)).__name__ == "Struct":  # polars would drop the names.
        given = given.to_list()
    elif hasattr(given, "to_numpy"):
        given = given.to_numpy()
    if hasattr(given, "__array__") and np.ndim(given):
        values = np.asarray(given)
        # Nanoseconds would turn into plain numbers.
        return values.astype("datetime64[us]") if values.dtype.kind == "M" else values
    if isinstance(given, str | bytes | Mapping | Set) or not np.iterable(given):
        raise BadInput(
            f"`{name}` is a {type(given).__name__}. Pass its values in order, as a list, an array "
            "or a Series."
        )
    return np.fromiter(given, dtype=object)


def header(given: Any) -> list[Any] | None:
    """The names of a data frame's columns. pandas numbers those that were given none."""
    names = getattr(given, "columns", None)
    if names is None or (hasattr(names, "step") and list(names) == list(range(len(names)))):
        return None
    return list(map(plain, names))


def one_a_row(name: str, values: NDArray[Any]) -> NDArray[Any]:
    if values.size != len(values):
        raise BadInput(f"`{name}` has the shape {values.shape}. Pass one value for each row.")
    return values.reshape(len(values))


def as_floats(name: str, values: NDArray[Any]) -> Floats:
    """A copy, in which a missing number is NaN."""
    try:
        if values.dtype.kind in "USmMc":
            raise TypeError
        if values.dtype != object:
            return values.astype(np.float64, order="C")
        width = next((len(row) for row in values if is_collection(row)), None)
        missing: Any = np.nan if width is None else [np.nan] * width
        rows = [missing if is_missing(row) else plain(row) for row in values]
        with suppress(TypeError):  # It takes None for NaN, but not pandas's NA.
            return np.array(rows, dtype=np.float64)
        return np.array([[None if is_missing(n) else n for n in row] for row in rows], np.float64)
    except (TypeError, ValueError):
        picks = " Pass predicted labels as `predicted=`." * (name == "probabilities")
        raise BadInput(
            f"`{name}` must hold numbers only, and as many in every row. Leave out any column "
            f"of ids, labels or text.{picks}"
        ) from None


def as_column(name: str, values: NDArray[Any], *, complete: bool = True) -> Column[Any]:
    values = one_a_row(name, values)
    if values.dtype.kind in "biuf":
        distinct, codes = np.unique(values, return_inverse=True)
        column = Column(distinct.tolist(), codes)
    else:
        try:
            column = Column.of(map(plain, values.tolist()))
        except TypeError:
            raise BadInput(f"`{name}` must have one text or number for each row.") from None
    missing = column.map(is_missing, True)
    if complete and missing.any():
        raise BadInput(
            f"`{name}` is empty or NaN in {missing.sum():,} of {len(missing):,} rows, the first "
            f"being row {missing.argmax()}. Fill them in, or leave those rows out everywhere."
        )
    kept = ~np.array([*map(is_missing, column.values), True])
    values_kept = [each for each, keep in zip(column.values, kept[:-1], strict=True) if keep]
    return Column(values_kept, np.where(kept, kept.cumsum() - 1, -1)[column.codes])


def plain(value: Any) -> Any:
    """numpy's and torch's values as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def is_collection(value: Any) -> bool:
    return isinstance(value, list | tuple | Set) or getattr(value, "ndim", 0) > 0


def quoted(value: Any) -> str:
    return excerpt(repr(value), 40)
