"""`decisiongate verify` on a report: makes its result again, and compares the two."""
