"""Faults as hosted services send them."""

from support.server import Response

NO_CREDIT = Response(
    400,
    {
        "type": "error",
        "error": {
            "type": "invalid_request_error",
            "message": "Your credit balance is too low to access the Anthropic API.",
        },
    },
)
PROVIDER_DOWN = Response(
    200, {"error": {"code": 502, "message": "Provider returned error"}}, {"retry-after": "0"}
)
FLAGGED = Response(
    403,
    {
        "error": {
            "code": 403,
            "message": "This model requires moderation. Your input was flagged for harassment.",
            "metadata": {"reasons": ["harassment"], "flagged_input": "poison"},
        }
    },
)
