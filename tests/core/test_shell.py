import sys

import pytest

from pytest_decisiongate.core.shell import command_line

WORDS = ["pytest", r"evals\a.py", "t[a-b]", "--model=hf:m,labels=a|b", "my dir\\", 'a "b"']


@pytest.mark.parametrize(
    ("platform", "line"),
    [
        ("linux", r"""pytest 'evals\a.py' 't[a-b]' '--model=hf:m,labels=a|b' 'my dir\' 'a "b"'"""),
        ("win32", r'pytest evals\a.py "t[a-b]" "--model=hf:m,labels=a|b" "my dir\\" "a ""b"""'),
    ],
)
def test_a_command_is_quoted_for_the_systems_shell(monkeypatch, platform, line):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        printed = command_line(WORDS)
    assert printed == line
