"""Changing a collection's roots: moving them, and taking over the indexes that they hold."""

import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from lookalike.errors import LookalikeError, UsageError
from lookalike.store.index import ROOTS, Index, Location
from lookalike.store.settings import Settings
from lookalike.system import canonical, remove

LOCKS = "added.lock", "migration.lock", "update.lock"
COPY_DESCRIPTIONS = """
    INSERT OR IGNORE INTO contents
    SELECT NULL, hash, size, readers, frames, taken, camera, instance FROM other.contents;
    INSERT OR IGNORE INTO views SELECT NULL, ours.id, frame, tile, x, y, width, height, time,
    tiny_image FROM other.views JOIN other.contents c ON c.id = content
    JOIN contents ours USING (hash);
    INSERT OR IGNORE INTO descriptions SELECT NULL, mine.id, descriptor, vector, leaves
    FROM other.descriptions JOIN other.views v ON v.id = view
    JOIN other.contents c ON c.id = v.content JOIN contents ours USING (hash) JOIN views mine
    ON (mine.content, mine.tile, mine.frame, mine.x, mine.y) = (ours.id, v.tile, v.frame, v.x, v.y)
""".split(";")


def indexes_within(location: Location, settings: Settings) -> list[Index]:
    """The other indexes with a root that these settings cover. A chosen index takes over none."""
    others = [] if location.is_chosen else Index.all()
    others = [other for other in others if other.folder != location.index.folder]
    return [other for other in others if any(map(settings.covers, other.saved().paths))]


def commit(location: Location, settings: Settings) -> Settings:
    """Save the settings, joined with those of the indexes that they take over.

    The caller holds `Index.updating`. Each step can be repeated, so a rerun finishes the job.
    """
    index, known = location.index, location.index.catalog.settings
    db, own = index.catalog.database, known.paths or index.saved().paths
    with ExitStack() as locks:
        others = {o: locks.enter_context(o.updating()) for o in indexes_within(location, settings)}
        # An index whose roots are all ours already was joined earlier, and its labels are outdated.
        joining = {other: s for other, s in others.items() if not set(s.paths) <= set(own)}
        for other, theirs in joining.items():
            brought = (replace(r, id=0, exclude=theirs.exclude + r.exclude) for r in theirs.roots)
            settings = settings.with_roots([*settings.roots, *brought])
            with index.catalog.thumbnails.attaching(other.catalog.thumbnails):
                index.catalog.thumbnails.rows(
                    "INSERT OR IGNORE INTO thumbnails SELECT * FROM other.thumbnails"
                )
            with db.attaching(other.catalog.database), db.transaction():
                for statement in COPY_DESCRIPTIONS:
                    db.rows(statement)
        for other in others:
            index.labels.back_up(other.labels)
            locks.enter_context(other.labels.database.transaction())  # No label may slip in now.
        for other in joining:
            index.labels.take_from(other.labels)
        for folder in {*settings.paths} - {*own} - (set() if own else {location.folder}):
            if (holder := Location.find(folder)).modified and holder.index.folder != index.folder:
                index.labels.take_from(holder.index.labels, folder)
        index.remember(settings)
        for other, theirs in joining.items():
            with db.attaching(other.catalog.database), db.transaction():
                for root in theirs.roots:
                    index.copy_files("other", root, settings)
                index.catalog.advance()
        for other in others:
            other.catalog.thumbnails.delete()
            other.catalog.database.delete()
            remove(other.folder / ROOTS)
    for other in others:
        other.labels.database.delete()
        shutil.rmtree(other.derived, ignore_errors=True)
        with suppress(OSError):  # The folder stays if it has backups, or a file of the user's.
            for name in "categories.json", "categories.npz", *LOCKS:
                (other.folder / name).unlink(missing_ok=True)
            other.folder.rmdir()
    return settings


def following_links(settings: Settings) -> Settings:
    """With each root under its one name, if it has become a link or is spelt otherwise."""
    moves = (
        (root.path, canonical(root.path)) for root in settings.roots if os.path.isdir(root.path)
    )
    return _moved(settings, moves)


def relocate(location: Location, new: Path) -> None:
    """Follow the roots at or under the location's folder to ``new``."""
    index, old = location.index, location.folder
    if not index.saved().roots:
        raise LookalikeError(f"{old} has no index to relocate.")
    if not os.path.isdir(new):
        raise LookalikeError(f"{new} is not a folder.")
    with index.updating() as settings:
        moves = {p: new / p.relative_to(old) for p in settings.paths if p.is_relative_to(old)}
        if not moves:
            names = ", ".join(map(str, settings.paths))
            raise UsageError(f"{old} is not a root of this collection. Its roots are: {names}.")
        staying = replace(settings, roots=tuple(r for r in settings.roots if r.path not in moves))
        if any(map(staying.scope_of, moves.values())):
            raise UsageError(f"{new} is already part of this collection.")
        index.labels.change(
            add=[
                replace(label, path=new / label.path.relative_to(old))
                for label in index.labels.all()
                if label.path.is_relative_to(old)
                and not (old in new.parents and new in label.path.parents)
            ]
        )
        commit(location, _moved(settings, moves.items()))


def is_relocated(old: Path, new: Path, chosen: Path | None) -> bool:
    """Whether `relocate` has already done this, so that running it again is no mistake."""
    roots = Location.find(new, chosen).index.saved().roots
    return any((root.former, root.path) == (str(canonical(old)), canonical(new)) for root in roots)


def _moved(settings: Settings, moves: Iterable[tuple[Path, Path]]) -> Settings:
    to = {old: new for old, new in moves if old != new}
    return settings.with_roots(
        replace(root, path=to[root.path], former=str(root.path)) if root.path in to else root
        for root in settings.roots
    )
