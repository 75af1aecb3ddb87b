import pytest

from pytest_decisiongate.plugin.markers import could_select


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("", True),
        ("demo and gate", True),
        ("other", False),
        ("not (gate or other)", False),
        ("not  gate\nor demo", True),
        ("nightly", True),
        ("not nightly and demo", True),
        ("nightly and other", False),
        ("True and not False", True),
        ("not __import__('os')", True),
        ("device(serial='1')", True),
        ("demo and", False),
    ],
)
def test_a_suite_is_read_if_a_marker_that_a_hook_adds_could_select_it(expression, expected):
    assert could_select(expression, {"demo", "gate"}, {"demo", "other"}) is expected
