"""Keeps keys out of anything that is printed or stored.

Text is redacted before it is cut, since half a key is no longer recognised. Every pattern here
takes linear time, as the text may be a server's 16 MB.
"""

import json
import os
import re
import traceback
from collections.abc import Callable, Iterator
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

from pytest_decisiongate.core.text import digest, excerpt

REDACTED = "[redacted]"
# A shorter value is a placeholder such as "test", which also occurs inside ordinary words.
_SHORTEST_SECRET = 8

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r"(?!(mon|tur|hot|hoc|don)key)\w*(key|token|secret|password|passwd|passphrase|credential)s?"
    r"|(apikey|secret|password)(?!ar|less)\w+|pass|pwd|pw|creds?|auth|authorization|pat|cookie"
)
_ABOUT_A_SECRET = re.compile(
    r".*_(file|path|dir|sock|env|var|name|type|method|mode|provider|user|username)"
    r"|(.*_)?(token|auth)_(url|uri|endpoint|host|domain)|pwd"
)
_FILE = re.compile(r"(~|\.{0,2}|[A-Za-z]:)[/\\].*\.[a-z][a-z0-9]{1,4}")
_PART_OF_A_VALUE = re.compile(r"[^\s,;:\"']{16,}")

_LOGIN = re.compile(
    r"""(?:(?<=://)|(?<=:\\/\\/))(?:
        [^\s/?\#"<>:]*(?::[^\s/"<>]*)?
      | [^\s/?\#"<>:@]*+:(?!\d{1,5}/)[^\s"<>@]{1,128}+  # A password with a bare slash.
    )(?=@)""",
    re.VERBOSE,
)
_PARAMETER = re.compile(r"[?&;]([\w.-]{1,64}+)=")
_PARAMETER_VALUE = re.compile(r"[^\s&#\"'<>\\]*[^\s&#\"'<>\\).,:;]")
_HEADER = (
    r"(?:authorization|cookie|api[-_]?key|x-[a-z-]{1,40}-(?:key|token|secret)"
    r"|(?:access|api|auth|private|refresh|secret|session|subscription)[-_]?(?:key|token))"
)
_QUOTE = r"""\\{0,3}["']"""
_SCHEME = r"(?:bearer|basic|token|key|api-?key|digest|negotiate|ntlm|aws4[\w-]{0,20})\ "
_QUOTED_CREDENTIAL = re.compile(
    rf"""(?P<lead>
        (?: (?:{_HEADER}|secret|password|passwd)(?:{_QUOTE}\]?)?\ ?[:=]
          | \(b?{_QUOTE}[\w-]{{0,40}}?{_HEADER}{_QUOTE},
        )\ {{0,8}}[bf]?(?P<quote>{_QUOTE})(?:{_SCHEME})?+
    )(?:(?!(?P=quote))(?:\\.|.))++""",
    re.VERBOSE | re.IGNORECASE,
)
_BARE_CREDENTIAL = re.compile(
    rf"""(?P<lead>
        authorization(?:\ header)?\ ?[:=][ \t]{{0,8}}[a-z][\w-]{{1,30}}+\ (?=[^\s"'\\]{{8}})
      | {_HEADER}(?::[ \t]{{0,8}}(?:{_SCHEME}|(?=[^\s"'\\]{{8}}))|={_SCHEME})
      | \bbearer\ (?=[\w.~+/=-]{{16}})
    )[^\s"'\\]++(?:(?<=[,;])\ [\w-]{{1,64}}+=[^\s"'\\]++)*+""",
    re.VERBOSE | re.IGNORECASE,
)
_BESIDE_A_CUT = re.compile(r"(?<![\w+/-])[\w+/-]{12,}+(?=\.\.\.)|(?<=\.\.\.)[\w+/-]{12,}+")

_ESCAPES: tuple[Callable[[str], str], ...] = (
    lambda text: text,
    lambda text: quote(text, errors="replace"),
    lambda text: quote(text, safe="", errors="replace"),
    lambda text: quote(text, safe="!#$%&'()*+,/:;=?@[]", errors="replace"),
    lambda text: quote_plus(text, errors="replace"),
    lambda text: re.sub("%[0-9A-F]{2}", lambda escape: escape[0].lower(), text),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: text.replace("/", "\\/"),
    lambda text: repr(text)[1:-1],
    lambda text: repr(f'"{text}')[2:-1],  # As within a string that has both kinds of quote.
    lambda text: repr(text.encode(errors="replace"))[2:-1],
)

_known: set[str] = set()


def environment_secrets() -> list[str]:
    """Those that it holds now or held at any earlier call, longest first.

    A conftest may load a .env file late, and a model's code may remove its variable.
    """
    for name, value in os.environ.copy().items():
        _known.update(_secrets_in(name, value))
    return sorted(_known.copy(), key=len, reverse=True)


def add_secret(value: str) -> None:
    """Redact this value from now on, whatever the name of its variable."""
    if len(value) >= _SHORTEST_SECRET and value not in _known:
        _known.update(_secrets_in("SECRET", value), [value])
        _redacted_once.cache_clear()


def redact(text: str) -> str:
    """Without the environment's secrets, and without any credential in a URL or a header."""
    secrets = environment_secrets()
    for secret in secrets:
        text = without_secret(text, secret)
    if "..." in text:  # Some libraries shorten the value that they complain of.
        text = _BESIDE_A_CUT.sub(
            lambda part: REDACTED if any(part[0] in each for each in secrets) else part[0], text
        )
    text = "".join(_without_secret_parameters(_LOGIN.sub(REDACTED, text)))
    for credential in (_QUOTED_CREDENTIAL, _BARE_CREDENTIAL):
        text = credential.sub(rf"\g<lead>{REDACTED}", text)
    return text


def redact_recurring(text: str) -> str:
    """As `redact`, and quicker for what every reply repeats, such as its version."""
    return _redacted_once(text, len(os.environ))


def redacted_version(version: str) -> str:
    return version if redact_recurring(version) == version else hidden_version(version)


def hidden_version(version: str) -> str:
    """Stands for a version that holds a secret, and still tells it from any other."""
    return f"[redacted {digest(version, 8)}]"


def redacted_excerpt(text: str, width: int) -> str:
    return excerpt(redact(text), width)


def without_secret(text: str, secret: str) -> str:
    """Without this one value, however it was escaped."""
    for spelling in _spellings(secret):
        text = text.replace(spelling, REDACTED)
    return text


@lru_cache(maxsize=1024)
def _redacted_once(text: str, _variables: int) -> str:
    return redact(text)


@lru_cache(maxsize=1024)
def _spellings(secret: str) -> list[str]:
    if len(secret) < _SHORTEST_SECRET or secret in REDACTED:
        return []
    # Twice, for a URL within a URL or the repr of some JSON.
    spellings = {outer(inner(secret)) for inner in _ESCAPES for outer in _ESCAPES}
    return sorted(spellings, key=len, reverse=True)


@lru_cache(maxsize=4096)
def _secrets_in(name: str, value: str) -> list[str]:
    value = value.strip()
    passwords = [login.partition(":")[2] for login in _LOGIN.findall(value)]
    secrets = [*passwords, *map(unquote, passwords)]
    if _is_secret(name, value):
        # It may list several keys, or be a whole header or a JSON document.
        parts = _PART_OF_A_VALUE.findall(value)
        secrets += [value, *(part for part in parts if any(map(str.isdigit, part)))]
    return secrets


def _is_secret(name: str, value: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    telling = set(filter(_SECRET_WORD.fullmatch, words))
    if not telling or _ABOUT_A_SECRET.fullmatch("_".join(words)):
        return False
    is_count = telling <= {"token", "tokens"} and re.fullmatch(r"[\d_,.]{1,13}", value)
    # A key in base 64 may begin with a slash too.
    is_path = _FILE.fullmatch(value) or (value.startswith("/") and os.path.exists(value))  # noqa: PTH110
    return not (is_count or is_path)


def _without_secret_parameters(text: str) -> Iterator[str]:
    """Only a secret's value is passed over, as another's may be a URL with parameters too."""
    done = 0
    for parameter in _PARAMETER.finditer(text):
        name, start = parameter[1].lower(), parameter.end()
        if start > done and _names_a_credential(name):
            value = _PARAMETER_VALUE.match(text, start)
            if value:
                yield text[done:start] + REDACTED
                done = value.end()
    yield text[done:]


def _names_a_credential(parameter: str) -> bool:
    if parameter == "sig" or parameter.endswith("signature"):
        return True
    return not parameter.endswith("tokens") and _is_secret(parameter, "")


def users_traceback(error: BaseException) -> str:
    """The exception on one line, then its traceback from below the frame that caught it.

    It has no local variables, which could hold a key.
    """
    below = error.__traceback__.tb_next if error.__traceback__ else None
    frames = "".join(traceback.format_tb(below))
    return redact(f"{type(error).__name__}: {error}\n{frames}".rstrip())
