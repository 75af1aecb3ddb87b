"""The one reader of logged answers, behind `decisiongate score` and `recorded:`."""
