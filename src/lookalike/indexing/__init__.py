"""Bringing the catalog into line with the disk."""
