"""All that `verify` passes over, each with its reason. Every other member is compared."""

from pytest_decisiongate.report.verification.differences import Exemption

_WORDS = (
    r"scorecards\.(warnings|raw\.unavailable|thresholds\.(\w+\.)?(statement|blind_spots))"
    r"|summaries\.(findings|notes|note_kinds|advice|tables\.(title|columns|subject))"
    r"|changes\.(headline|notes|other_regressions\.name)"
)

STATES = Exemption(
    "the excerpts of states, which no other file holds",
    r"(scorecards\.(suspects|(misses|other_errors)\.listed)|changes\.now_(wrong|right)\.listed)\.state",
)
STOPS = Exemption("why a model stopped, which no other file holds", r"result\.stopped")
WORDING = Exemption("the sentences and headings, as another release wrote them", _WORDS)
LATER_MEMBERS = Exemption(
    "the members that only another release knows",
    r"\w+\.\w+\(not recomputed\)|result\.\w+\(not stored\)",
)
INTERVALS = Exemption(
    "the ends of intervals, as another release drew them in another way", r".*\.\(end\)"
)
WITHOUT_INPUTS = (
    Exemption(
        "changes, listed errors, risk curves and the summaries other than the comparison, "
        "cardinality and hierarchy, as the report has no verification.json",
        r"changes|required_misses|other_summaries|summaries\(not \w+\)"
        r"|scorecards\.(misses|other_errors|suspects|figures\.risk_coverage)"
        r"|summaries\.tables\.(?!rows\b).*",
    ),
    Exemption(
        "the members that were added since",
        r"scorecards\.(.*\.)?(scaled_in_scope|traffic_ece|figures)\(not stored\)|result\.format",
    ),
)
POOLED_REASONS = Exemption(
    "unanswered_reasons, which an earlier release counted before it cut them",
    r"scorecards\.unanswered_reasons",
)
EARLIER_THRESHOLDS = Exemption(
    "thresholds other than thresholds.sample_coverage, as an earlier test chose them",
    r"scorecards\.thresholds",
)
ONE_STAGE = Exemption(
    "hierarchical_accuracy, as the report lacks hierarchy_group",
    r"scorecards\.measures\.hierarchical_accuracy",
)
