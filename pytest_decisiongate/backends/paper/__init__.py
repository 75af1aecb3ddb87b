"""The answers that Rafe and Das publish (arXiv:2610.00346), read from a clone for `recorded:`."""
