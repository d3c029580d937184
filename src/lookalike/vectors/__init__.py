"""From stored features to vectors, and finding the nearest ones."""
