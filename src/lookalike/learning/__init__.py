"""Learning from examples: neighbourhoods, feedback, SVMs and categories."""
