"""The catalog's side of descriptors that are added to an index's own, such as words."""

from collections.abc import Sequence

from lookalike.arrays import Array
from lookalike.descriptors.cards import WORDS_CARD, Card
from lookalike.descriptors.features import Description
from lookalike.store.catalog import FILES, Catalog
from lookalike.store.filter import EVERYTHING, Filter

# A setting holds the id up to which no item lacks the descriptor, so that few are looked at.
LACKING = (
    "views WHERE id > ifnull((SELECT value FROM settings WHERE name = :descriptor), 0) "
    "AND +tile = 0 AND NOT EXISTS "
    "(SELECT 1 FROM descriptions WHERE view = views.id AND descriptor = :descriptor)"
)


def lacking_items(catalog: Catalog, card: Card) -> Array:
    return catalog.database.integers(f"SELECT id FROM {LACKING}", {"descriptor": card.id})


def count_lacking_files(catalog: Catalog, card: Card, chosen: Filter = EVERYTHING) -> int:
    where, values = chosen.sql()
    return catalog.database.value(
        f"SELECT count(*) FROM {FILES} WHERE files.content IN (SELECT content FROM {LACKING}) "
        f"AND {where}",
        values | {"descriptor": card.id},
    )


def count_awaiting_words(catalog: Catalog, chosen: Filter) -> int:
    is_on = WORDS_CARD in catalog.settings.added
    return count_lacking_files(catalog, WORDS_CARD, chosen) if is_on else 0


def record(catalog: Catalog, found: Sequence[tuple[int, Description]]) -> None:
    """Commit descriptions by item. One whose item has gone meanwhile is dropped."""
    with catalog.database.transaction():
        catalog.database.run_many(
            "INSERT OR IGNORE INTO descriptions SELECT NULL, id, ?, ?, x'' FROM views WHERE id = ?",
            [(each.descriptor, each.vector.tobytes(), item) for item, each in found],
        )
        catalog.advance()


def note_progress(catalog: Catalog, card: Card) -> None:
    catalog.database.rows(
        f"REPLACE INTO settings SELECT :descriptor, coalesce((SELECT min(id) - 1 FROM {LACKING}), "
        "(SELECT max(id) FROM views), 0)",
        {"descriptor": card.id},
    )


def discard_thumbnail(catalog: Catalog, item: int) -> None:
    """The next update makes it again."""
    (identity,) = catalog.items([item])
    catalog.thumbnails.rows("DELETE FROM thumbnails WHERE hash = ?", [identity.key])
