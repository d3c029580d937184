"""From pixels to vectors. `color`, `shape` and `texture` are pure functions on arrays."""
