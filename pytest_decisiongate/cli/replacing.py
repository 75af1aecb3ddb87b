"""A command replaces only an earlier file of the same kind and subject."""

from pathlib import Path

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes, shown


def earlier_content(path: Path) -> bytes:
    """What writing there would replace. An empty file, such as mktemp makes, is no loss."""
    try:
        if not (path.exists() or path.is_symlink()):
            return b""
        is_file = path.is_file()
    except OSError as error:
        raise DecisionGateError(f"cannot write {shown(path)}: {error.strerror}.") from None
    if not is_file:
        raise DecisionGateError(f"{shown(path)} exists and is not a file. Name another with -o.")
    return read_bytes(path)


def not_replaced(path: Path, because: str, output: str = "file") -> DecisionGateError:
    return DecisionGateError(
        f"{shown(path)} {because}, so it was left as it is. Name another {output} with -o, or "
        "remove that file if it is to be replaced."
    )
