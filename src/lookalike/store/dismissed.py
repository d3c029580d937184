"""Pairs of contents that the user says are not duplicates. They are kept with the labels."""

import os

from lookalike.store.labels import LabelStore


def dismissed_pairs(store: LabelStore) -> set[tuple[bytes, bytes]]:
    """Each pair of digests, the lower first."""
    if not os.path.exists(store.database.path):
        return set()
    return set(store.database.rows("SELECT first, second FROM dismissed_pairs"))


def dismiss(store: LabelStore, digests: tuple[bytes, bytes], *, undo: bool = False) -> None:
    add = "INSERT OR IGNORE INTO dismissed_pairs VALUES (?, ?)"
    remove = "DELETE FROM dismissed_pairs WHERE (first, second) = (?, ?)"
    with store.database.transaction():
        store.database.rows(remove if undo else add, sorted(digests))
