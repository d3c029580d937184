"""Finding the same picture, or a part of it, in other files."""
