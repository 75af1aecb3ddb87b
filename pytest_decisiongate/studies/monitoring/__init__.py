"""After shipping: what a log shows with no labels, which rows to label, and what those show."""
