"""Forks pytest runs from a process that has the large libraries loaded, which halves their time."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

AVAILABLE = "forkserver" in multiprocessing.get_all_start_methods()
TIMEOUT = 240
# No pytest plugin is among them, so each run still finds and imports its own.
_LOADED = ["pytest", "numpy", "scipy.special", "pydantic.main", "httpx", "filelock"]


def run_pytest(arguments, cwd, env):
    """The exit status and the output."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *_LOADED])
    with tempfile.NamedTemporaryFile() as output:
        process = context.Process(target=_main, args=(arguments, cwd, env, output.name))
        process.start()
        process.join(TIMEOUT)
        process.kill()
        return process.exitcode, Path(output.name).read_text(encoding="utf-8")


def _main(arguments, cwd, env, output):
    import pytest

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(file, 1)
    os.dup2(file, 2)
    sys.argv[1:], sys.dont_write_bytecode = arguments, False
    sys.path.remove(str(Path(__file__).parents[1]))
    sys.exit(pytest.main())
