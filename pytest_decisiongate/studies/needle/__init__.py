"""Where a model breaks on long input."""
