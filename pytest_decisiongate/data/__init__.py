"""Reading tables, freezing items and describing them in a manifest."""
