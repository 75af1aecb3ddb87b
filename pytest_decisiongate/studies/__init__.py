"""What looks across conditions and models: stress, composition, the needle test and comparisons."""
