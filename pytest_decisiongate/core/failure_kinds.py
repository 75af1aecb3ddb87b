"""What is left of the reason for an unanswered decision where no text of the user's may go."""

import re

LEFT_OUT = "(left out)"
_TOO_LONG = "too long"
_KINDS = ("refused", "unreadable", "invalid", _TOO_LONG, "raised", "timed out")
# Our own backends' word for it, and the words of the servers that they speak to.
_WORDS_FOR_TOO_LONG = re.compile(
    r"too (long|large)|too many (\w+ )?tokens|max_tokens_exceeded|\bHTTP 413\b"
    r"|context[ _](length|size|window)|maximum (\w+ )?length|token limit"
    r"|(exceed\w{0,5}|over|more than|longer than)\b.{0,60}\btokens|\btokens\b.{0,60}\bexceed",
    re.IGNORECASE,
)


def kind_of(reason: str) -> str:
    """Only a word of our own is kept, as a backend may begin its reason with anything."""
    return next((kind for kind in _KINDS if reason.startswith(kind)), LEFT_OUT)


def blames_length(reason: str) -> bool:
    # An invalid or unreadable reply was given, whatever its words are.
    was_given = kind_of(reason) in ("invalid", "unreadable")
    return not was_given and bool(_WORDS_FOR_TOO_LONG.search(reason.partition("\n")[0]))


def kind_to_replay(reason: str) -> str:
    """The needle test tells an input that was too long from a miss, in a recording too."""
    kind = kind_of(reason)
    return f"{kind}: {_TOO_LONG}" if kind != _TOO_LONG and blames_length(reason) else kind
