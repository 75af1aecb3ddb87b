"""A run that ends before it can report must not leave an earlier verdict standing.

Where that cannot be helped, the run fails, and its last line says so.
"""

import argparse
import atexit
import os
import shlex
import sys
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_decisiongate.core.errors import DecisionGateError


class EarlierReport:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._has_options = self._is_withdrawn = False
        config.add_cleanup(self._after_a_failure_to_start)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self) -> Generator[None, int, int]:
        """This ends after pytest's closing line."""
        self._has_options = True
        try:
            status = yield
        except BaseException as error:
            self._tell_after(error, self._folder)
            raise
        if status and (line := self._last_line(self._folder)):
            _say(line)
        return status

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if folder := self._folder:
            from pytest_decisiongate.report.folder import withdraw_pages

            try:
                withdraw_pages(folder)
            except DecisionGateError as error:
                raise pytest.UsageError(str(error)) from None
            self._is_withdrawn = True

    @property
    def _folder(self) -> Path | None:
        config, option = self._config, self._config.option
        writes_none = option.dg_dry_run or option.collectonly or hasattr(config, "workerinput")
        if writes_none or not option.dg_report:
            return None
        return Path(config.invocation_params.dir, option.dg_report)

    def _after_a_failure_to_start(self) -> None:
        """Such as an unknown option or a broken conftest, which leave the options unparsed."""
        if self._has_options or not (error := sys.exception()):
            return
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        parser.add_argument("--dg-report")
        parser.add_argument("--dg-dry-run", "--collect-only", "--co", action="store_true")
        config = self._config
        with suppress(argparse.ArgumentError, ValueError):
            configured = *config.getini("addopts"), *shlex.split(os.getenv("PYTEST_ADDOPTS", ""))
            words = map(str, (*configured, *config.invocation_params.args))
            options, _ = parser.parse_known_args(list(words))
            if options.dg_report and not options.dg_dry_run:
                self._tell_after(error, config.invocation_params.dir / options.dg_report)

    def _tell_after(self, error: BaseException, folder: Path | None) -> None:
        """pytest prints an error after its last hook."""
        if line := self._last_line(folder):
            if isinstance(error, pytest.UsageError):
                error.args += (line,)
            else:
                atexit.register(_say, line)

    def _last_line(self, folder: Path | None) -> str | None:
        if self._is_withdrawn or not folder:
            return None
        from pytest_decisiongate.core.files import shown
        from pytest_decisiongate.report.folder import standing_page, withdraw_pages

        with suppress(DecisionGateError):
            withdraw_pages(folder)
        if page := standing_page(folder):
            return (
                f"STALE REPORT: {shown(page)} is from an earlier run, and could not be replaced. "
                "This run failed, whatever that file says."
            )
        return None


def _say(line: str) -> None:
    sys.stdout.flush()
    print(f"ERROR: {line}", file=sys.stderr)
