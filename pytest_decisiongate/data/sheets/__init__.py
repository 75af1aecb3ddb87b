"""Sheets that people fill in: written so that text stays text, and read as people save them."""
