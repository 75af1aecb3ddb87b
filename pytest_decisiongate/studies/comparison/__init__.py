"""Models side by side: paired tests, cascades, and which to pay for."""
