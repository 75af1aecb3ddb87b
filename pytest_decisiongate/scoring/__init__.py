"""The table of decisions, and all that is computed from it: measures, thresholds and the gate."""
