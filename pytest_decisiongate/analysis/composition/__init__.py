"""Answers that a rule composes from other questions, held against asking directly."""
