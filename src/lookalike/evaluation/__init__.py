"""Measuring how well methods and descriptors retrieve labelled images."""
