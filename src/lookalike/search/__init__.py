"""Queries, hits, and finding the vectors nearest to a direction."""
