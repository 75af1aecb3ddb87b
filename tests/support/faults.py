"""What every fault must look like to a user."""

import re


def assert_told_once(result, message, status=1):
    """pytest repeats a failure's message in its short summary, which is left out here."""
    told = result.text.partition("short test summary info")[0]
    assert (result.status, told.count(message)) == (status, 1), result
    assert not re.search(r"Traceback|INTERNALERROR|\.py:\d", told), result
