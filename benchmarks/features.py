"""Every feature through Python, the command line and HTTP, on a small and a large collection.

The small one is the sample collection, and the large one all six labelled sets together.
"""
