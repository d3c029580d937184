"""Measurements of speed and accuracy, each beside its peer, baseline or target."""
