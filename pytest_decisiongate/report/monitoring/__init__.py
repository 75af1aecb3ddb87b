"""What `monitor` found: as a record, in the terminal and as a page."""
