"""Words an exception from a user's code, without local variables or secrets."""

import traceback

from pytest_decisiongate.core.secrets import redact


def users_traceback(error: BaseException) -> str:
    """The exception on one line, then its traceback from below the frame that caught it."""
    below = error.__traceback__.tb_next if error.__traceback__ else None
    frames = "".join(traceback.format_tb(below))
    return redact(f"{type(error).__name__}: {error}\n{frames}".rstrip())
