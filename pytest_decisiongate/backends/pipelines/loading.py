"""From the bytes of a joblib, pickle or skops file to a fitted classifier."""

import warnings
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from pytest_decisiongate.backends.local.model import install_command
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.secrets import redacted_excerpt

_ZIP, _GIT_LFS = b"PK\x03\x04", b"version https://git-lfs"


def load_classifier(name: str, content: bytes, trusted: Sequence[str], check_version: bool) -> Any:
    from sklearn.exceptions import InconsistentVersionWarning

    if content.startswith(_GIT_LFS):
        raise Outage(f"{name} is a Git LFS pointer, and not the model. Run: git lfs pull")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter(
                "error" if check_version else "ignore", InconsistentVersionWarning
            )
            # Whoever names a .skops file counts on it never being unpickled.
            is_skops = name.lower().endswith(".skops") or content.startswith(_ZIP)
            loaded = _from_skops(name, content, trusted) if is_skops else _unpickled(content)
    except Outage:
        raise
    except InconsistentVersionWarning as mismatch:
        saved, ours = mismatch.original_sklearn_version, mismatch.current_sklearn_version
        raise Outage(
            f"{name} was saved by scikit-learn {saved}, and {ours} is installed, so its answers "
            f"may be wrong. Install scikit-learn=={saved}, save the model again, or set "
            "check_version=false."
        ) from None
    except (ImportError, AttributeError) as error:
        raise Outage(
            f"{name} needs code that cannot be imported: {_cause(error)}. The module must be "
            "installed, or lie in the folder that holds fixtures/. If the code was in the training "
            "script or a notebook (__main__), move it to a module and save the model again."
        ) from None
    except Exception as error:  # Unpickling other bytes can raise anything.
        raise Outage(
            f"{name} is not a model that can be loaded ({_cause(error)}). Save it with "
            "joblib.dump or skops.io.dump."
        ) from None
    _require_fitted_classifier(name, loaded)
    return loaded


def _unpickled(content: bytes) -> Any:
    import joblib

    return joblib.load(BytesIO(content))


def _from_skops(name: str, content: bytes, trusted: Sequence[str]) -> Any:
    try:
        from skops import io
    except ImportError:
        raise Outage(f"{name} needs skops. Run: {install_command('skops')}") from None
    if unknown := [each for each in io.get_untrusted_types(data=content) if each not in trusted]:
        listed = redacted_excerpt("|".join([*trusted, *unknown]), 2000)
        raise Outage(
            f"{name} holds types that skops does not trust. Loading it can run their code. If you "
            f"trust them, add this setting: trusted={listed}"
        )
    return io.loads(content, trusted=list(trusted))


def _require_fitted_classifier(name: str, loaded: Any) -> None:
    kind = type(loaded).__name__
    if not hasattr(loaded, "predict_proba") and not hasattr(loaded, "predict"):
        raise Outage(
            f"{name} holds a {kind}, which is not a classifier. Save one fitted Pipeline that has "
            "both the preprocessing and the classifier."
        )
    if not hasattr(loaded, "predict_proba"):
        raise Outage(
            f"the {kind} in {name} has no predict_proba. Wrap the classifier in "
            "CalibratedClassifierCV, and fit it again."
        )
    if not hasattr(loaded, "classes_"):
        raise Outage(f"the {kind} in {name} has no classes_. Fit it before you save it.")


def _cause(error: Exception) -> str:
    return redacted_excerpt(f"{type(error).__name__}: {error}", 200).rstrip(".")
