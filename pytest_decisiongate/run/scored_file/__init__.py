"""From a file of labels and answers to a scorecard, with no suite: `decisiongate score`."""
