"""What is taken for a secret or for a command to a CI system, and what is left alone."""

import json
import time
from urllib.parse import quote, quote_plus

import pytest

from pytest_decisiongate.core import secrets
from pytest_decisiongate.core.secrets import redact
from pytest_decisiongate.core.text import printable

VALUE = "Zq81+/x=y 'q\"\\é-7731"


@pytest.fixture(autouse=True)
def _forget_other_tests_secrets(monkeypatch):
    monkeypatch.setattr(secrets, "_known", set())


@pytest.mark.parametrize(
    "name",
    """GEMINI_API_KEY_PROD openai_api_key DB_PASSWD PGPASSWORD MYSQL_PWD SERVICE_CREDENTIALS
    apiKey OPENAIKEY API_KEY2 HF_TOKEN GITHUB_PAT SMTP_PASS SECRET_KEY_BASE API_TOKENS
    AUTH_HEADER""".split(),  # noqa: SIM905
)
def test_a_secret_goes_however_it_is_escaped(monkeypatch, name):
    monkeypatch.setenv(name, VALUE)
    escaped = [VALUE, quote(VALUE), quote(VALUE, safe=""), quote_plus(VALUE), quote(quote(VALUE))]
    assert {redact(each) for each in escaped} == {"[redacted]"}
    quoted = [json.dumps(VALUE), repr(VALUE), repr(VALUE.encode()), repr(json.dumps(VALUE))]
    assert {redact(each).strip("b'\"") for each in quoted} == {"[redacted]"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TOKENIZERS_PARALLELISM", "sometimes"),
        ("KEYBOARD_LAYOUT", "us-international"),
        ("MAX_TOKENS", "100000000"),
        ("PWD", "/home/somebody/project"),
        ("OLDPWD", "/home/somebody"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/run/secrets/account.json"),
        ("SSH_AUTH_SOCK", "/run/agent/socket"),
        ("GIT_AUTHOR_NAME", "Some Body"),
        ("API_KEY_ENV", "OPENAI_API_KEY"),
        ("OAUTH_TOKEN_URL", "https://example.test/token"),
        ("API_KEY", "test"),
    ],
)
def test_a_harmless_value_stays(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert redact(f"at {value} now") == f"at {value} now"


def test_the_parts_of_a_secret_go_too(monkeypatch):
    monkeypatch.setenv("API_KEYS", "first-0123456789abcdef,second-0123456789abcdef")
    monkeypatch.setenv("DATABASE_URL", "postgres://app:hunter%402222@db/app")
    monkeypatch.setenv("LONG_KEY", "sk-abcdefghijklmnopqrstuvwxyz-ABCDEFGHIJKLMNOP")
    text = "second-0123456789abcdef hunter@2222 value='sk-abcdefghijklm...BCDEFGHIJKLMNOP'"
    assert redact(text) == "[redacted] [redacted] value='[redacted]...[redacted]'"


@pytest.mark.parametrize(
    "form",
    [
        "https://{}@host/path",
        "url: /v1/models?alt=json&key={}&n=1 (Caused by",
        "https://h/?next=https://g/?access_token={}.",
        "https://h/?X-Amz-Signature={}",
        "https://h/?apiKey={}'",
        "Authorization: Bearer {}\nHost: h",
        "authorization: {}",
        "X-Goog-Api-Key: {}",
        "{{'Authorization': 'Basic {}', 'Accept': 'json'}}",
        '{{"x-api-key":"{}"}}',
        '"{{\\"api-key\\": \\"{}\\"}}"',
        "[(b'x-goog-api-key', b'{}'), (b'host', b'h')]",
        "Client(api_key='{}', timeout=3)",
        "Illegal header value b'Bearer {}\\n'",
    ],
)
def test_a_credential_goes_whatever_its_source(form):
    clean = form.format("[redacted]")
    assert (redact(form.format("n0t-in-the-environment")), redact(clean)) == (clean, clean)


@pytest.mark.parametrize("login", ["me:pw", "me:p@ss", "me:a/b+c", "me@home.test:pw", ":pw"])
def test_a_login_goes(login):
    assert redact(f"at redis://{login}@host:1/0") == "at redis://[redacted]@host:1/0"


@pytest.mark.parametrize(
    "text",
    [
        "https://host:8000/@scope/name?max_tokens=100000000&to=a@b.test",
        '{"url":"http://host","email":"a@b.test"}',
        "Choose from: 'password', 'authorization', 'billing'.",
        "{'password': 0.3, 'authorization': 0.7}",
        "client = Client(api_key=os.environ['NAME'])",
        "KeyError: 'billing'; eos_token='</s>'; Bearer authentication is needed",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_redaction_takes_linear_time():
    pieces = [
        "a",
        ":",
        "://a:",
        "?key=",
        "?a=",
        "x-",
        "('x-",
        "\\",
        "api_key:'\\",
        "a...",
        " ",
        "@",
    ]
    for lead in ("", "://", "Authorization: ", "?key="):
        for piece in pieces:
            started = time.process_time()
            printable(redact(lead + piece * (30_000 // len(piece))) + "::")
            assert time.process_time() - started < 1, (lead, piece)


def test_printable_text_is_no_command_and_a_test_id_is_kept():
    text = "  ::new-command::a x::error file=f::b ##[group]c ##VSO[task.complete]"
    defused = r"  :\:new-command::a x:\:error file=f::b ##\[group]c ##VSO\[task.complete]"
    assert printable(text) == printable(defused) == defused
    assert printable("pytest a.py::TestB::test_c[d]") == "pytest a.py::TestB::test_c[d]"


@pytest.mark.parametrize(
    "lead", ["Authorization: Api-Token", "authorization = SSWS", "Authorization header: Basic"]
)
def test_an_authorization_header_is_redacted_whatever_its_scheme(lead):
    assert redact(f"sent {lead} VAULTabc123def456 twice") == f"sent {lead} [redacted] twice"
