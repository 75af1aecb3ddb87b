"""Public files at a fixed revision: from a mirror or the network, and checked by hash."""

import hashlib
import os
import sys
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes

MIRROR_VARIABLE = "DECISIONGATE_DATA"
_CONNECT_SECONDS, _READ_SECONDS = 5, 30


def cache_folder() -> Path:
    return Path(os.environ.get("DECISIONGATE_CACHE") or user_cache_path("decisiongate"))


def mirrored(path: str) -> Path | None:
    """The mirror's copy of a file, if there is a mirror and it has one."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    return copy if mirror and (copy := Path(mirror, path)).exists() else None


@dataclass(frozen=True)
class Download:
    path: str
    """Where the file lies in a mirror."""
    url: str
    sha256: str
    terms: str | None = None
    """A restriction on its use, which each user is shown once."""

    def read(self) -> bytes:
        path = locate(self.path, self.url, self.sha256)
        content = read_bytes(path)
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise DecisionGateError(
                f"{path}, in the mirror that {MIRROR_VARIABLE} names, does not have the "
                f"SHA-256 {self.sha256}. Replace it with an unchanged copy of {self.url}"
            )
        if self.terms:
            self._show_terms_once()
        return content

    def _show_terms_once(self) -> None:
        """On stderr, since a project's settings can hide a warning or make it an error.

        pytest captures nothing while suites are loaded, and xdist's workers share its stderr.
        """
        notice = f"Restricted licence: {self.path}. {self.terms}"
        record = cache_folder() / "downloads" / f"{self.path}.terms.txt"
        with suppress(OSError):  # With nowhere to record it, the notice comes every time.
            record.parent.mkdir(parents=True, exist_ok=True)
            try:
                # Of several workers, only one can create it.
                with record.open("x", encoding="utf-8") as file:
                    file.write(f"{notice}\n")
            except FileExistsError:
                return
        print(f"\n{textwrap.fill(notice, 80)}\n", file=sys.stderr, flush=True)


def pins(*downloads: Download) -> dict[str, str]:
    """What a manifest records of these files."""
    return {each.path: each.sha256 for each in downloads}


def locate(path: str, url: str, sha256: str | None = None) -> Path:
    """The mirror's copy of a file, or else the cache's, which is downloaded if it is missing."""
    return mirrored(path) or _retrieve(path, url, sha256)


def _retrieve(path: str, url: str, sha256: str | None) -> Path:
    import pooch

    target = cache_folder() / "downloads" / path
    downloader = pooch.HTTPDownloader(timeout=(_CONNECT_SECONDS, _READ_SECONDS))
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, sha256, target.name, target.parent, downloader=downloader)
    except ValueError:
        cause = "what arrived has another SHA-256"
    except PermissionError:
        cause = f"cannot write to {target.parent}; DECISIONGATE_CACHE names another folder"
    except OSError as error:
        # The message of a network error can hold a proxy's password.
        cause = f"{type(error).__name__} from {urlsplit(url).hostname}"
        if type(error).__name__ == "ChunkedEncodingError":  # Any reply that is cut short.
            cause = "the connection broke off; try again"
    else:
        return target
    expected = Path(os.environ.get(MIRROR_VARIABLE) or f"${MIRROR_VARIABLE}", path)
    raise DecisionGateError(
        f"could not download {url} ({cause}).\n"
        f"To work without the network, set {MIRROR_VARIABLE} to a folder of your own and put "
        f"the file at {expected}"
    )
