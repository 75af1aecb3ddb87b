"""The parts of the `sklearn` backend."""
