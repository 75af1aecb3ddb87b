"""The analysis of the needle test: where a model breaks as its input grows."""
