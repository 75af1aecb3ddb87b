"""Shows a scorecard outside pytest."""
