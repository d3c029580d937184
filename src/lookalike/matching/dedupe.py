"""Moving spares away, to a folder or to the system's trash, and putting them back."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from lookalike import system
from lookalike.errors import LookalikeError, UnreadableImageError, UsageError
from lookalike.images.files import Stamp, printable
from lookalike.matching import moving
from lookalike.matching.copies import Spare
from lookalike.matching.duplicates import find_duplicates
from lookalike.matching.guards import Guards
from lookalike.matching.handover import Handover
from lookalike.matching.moving import Manifest, Move
from lookalike.matching.requests import Action, Request
from lookalike.progress import OnProgress, reported
from lookalike.results import Failure, SpareFile, SpareFiles
from lookalike.store.labels import LabelStore
from lookalike.system import PathLike, canonical
from lookalike.vectors.corpus import Corpus

if sys.platform == "win32":
    from lookalike import windows


class Refusal(Exception):
    """Why one file stays where it is."""


def dedupe(
    corpus: Corpus,
    labels: LabelStore,
    folders: list[Path],
    keep: Iterable[PathLike],
    action: Action,
    progress: OnProgress,
    only: Iterable[SpareFile] | None = None,
) -> SpareFiles:
    """``folders`` are the one that was named, and then the collection's roots.

    ``only`` is a plan that the user has confirmed. No other file is moved, nor for another keeper.
    """
    handover = Handover(labels, corpus)
    if action.undo is not None:
        return _undo(canonical(action.undo), folders, handover, progress)
    remove: Callable[[Spare], None] | None = _into_trash() if action.trash else None
    if action.move_to is not None:
        remove = _into_folder(canonical(action.move_to), folders, handover)
    request = Request.of(["identical", "copy"], keep)
    spares = find_duplicates([corpus], [labels], request, progress).spares
    guards = Guards(folders[1:], {link for spare in spares for link in spare.links})
    free, done = [], SpareFiles()
    if only is not None:
        spares, done.left = _confirmed(spares, only)
    for spare in spares:
        reason = spare.doubt or guards.objection(spare.file, spare.keeper.first)
        if reason := reason or handover.objection(spare):
            done.left.append(Failure(spare.file.entry.path, reason))
        else:
            free.append(spare)
    if not remove:
        return SpareFiles(map(_row, free), done.left)
    digest_at = lru_cache(64)(lambda path, _stamp: moving.digest_at(path))
    for spare in reported(free, "Moving", len(free), progress):
        try:
            _check(spare, digest_at)
            handover.give(spare)
            remove(spare)
        except (Refusal, OSError, UnreadableImageError) as error:
            done.left.append(_failure(spare.file.entry.path, error))
            done.has_errors |= not isinstance(error, Refusal)
        else:
            done.append(_row(spare))
            handover.forget(spare)
    return done


def _confirmed(spares: list[Spare], plan: Iterable[SpareFile]) -> tuple[list[Spare], list[Failure]]:
    """The spares that the plan names with their keepers, and the plan's files that are none now."""
    found = {(spare.file.entry.path, spare.keeper.first.entry.path): spare for spare in spares}
    pairs = dict.fromkeys((row.path, row.keeper) for row in plan)
    reason = "it is no longer a spare of that keeper"
    outdated = [Failure(path, reason) for path, keeper in pairs if (path, keeper) not in found]
    return [spare for pair, spare in found.items() if pair in pairs], outdated


def _check(spare: Spare, digest_at: Callable[[Path, Stamp], bytes]) -> None:
    """Both files are read to their ends, and must be the very bytes that were compared."""
    path, keeper = spare.file.entry.path, spare.keeper.first.entry.path
    for each, digest, name in (
        (keeper, spare.keeper.digest, "its keeper"),
        (path, spare.digest, "it"),
    ):
        try:
            is_same = not each.is_symlink() and digest_at(each, Stamp.at(each)) == digest
        except (OSError, UnreadableImageError) as error:
            raise Refusal(f"{name} cannot be read ({_failure(each, error).reason})") from error
        if not is_same:
            raise Refusal(f"{name} has changed since it was indexed")
    if path.samefile(keeper) and path.stat().st_ino:
        raise Refusal("it is the same file as its keeper")


def _into_folder(folder: Path, roots: list[Path], handover: Handover) -> Callable[[Spare], None]:
    """Paths are kept relative to the first of ``roots``. Any other adds its own name in front."""
    if any(folder.is_relative_to(root) for root in roots):
        raise UsageError(
            f"{printable(folder)} is inside the collection, where the spares would be found "
            "again. Choose a folder outside it."
        )
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"--move-to takes a folder, and {printable(folder)} is a file.")
    manifest = Manifest(folder)
    manifest.take_back_unfinished()

    def remove(spare: Spare) -> None:
        path = spare.file.entry.path
        holder = _holding(roots, path)[0]
        moved_to = path.relative_to(holder if holder == roots[0] else holder.parent)
        target = folder / moved_to
        if _holding(roots, target.resolve()):
            raise Refusal(f"{printable(target)} is inside the collection")
        if os.path.lexists(target):
            raise Refusal(f"{printable(target)} exists already")
        keeper, labels = spare.keeper.first.entry.path, handover.records(spare)
        manifest.add(Move(path, moved_to, keeper, spare.digest.hex(), labels))
        moving.move(path, target)

    return remove


def _into_trash() -> Callable[[Spare], None]:
    """Windows deletes what its Recycle Bin cannot take, so such a spare stays."""
    from send2trash import send2trash

    rooms: dict[str, int] = {}

    def remove(spare: Spare) -> None:
        entry = spare.file.entry
        if sys.platform == "win32":
            if (root := windows.volume_root(entry.path)) not in rooms:
                rooms[root] = windows.recycle_bin_room(root)
            if entry.size >= rooms[root]:
                raise Refusal("its drive has no Recycle Bin with room for it; use --move-to")
            rooms[root] -= entry.size
        send2trash(entry.path)

    return remove


def _undo(folder: Path, roots: list[Path], handover: Handover, progress: OnProgress) -> SpareFiles:
    """Put back what the folder's manifest lists. It goes too, once nothing is left."""
    manifest, done = Manifest(folder), SpareFiles()
    moves = list({move.moved_to: move for move in manifest.moves()}.values())
    for move in reported(moves, "Putting back", len(moves), progress):
        held = folder / move.moved_to
        try:
            if not manifest.holds(held):
                raise Refusal("the manifest places it outside its folder")
            system.remove(moving.scratch_for(held))
            if held.is_file():
                _put_back(held, move.path, roots)
                done.append(SpareFile(move.path, move.keeper, move.path.stat().st_size))
            if move.path.exists():
                handover.restore(move)
        except (Refusal, OSError, LookalikeError) as error:
            done.left.append(_failure(held, error))
            done.has_errors = True
    if not done.left:
        manifest.remove(moves)
    return done


def _put_back(held: Path, path: Path, roots: Sequence[Path]) -> None:
    if ".." in path.parts or not any(root.is_dir() for root in _holding(roots, path)):
        raise Refusal(f"{printable(path)} is not in a folder of this collection that is online")
    if moving.are_twins(held, path):
        system.remove(held)
    elif os.path.lexists(path):
        raise Refusal(f"another file has taken its place at {printable(path)}")
    else:
        moving.move(held, path)
    with suppress(OSError):
        system.remove(moving.scratch_for(path))


def _holding(roots: Sequence[Path], path: Path) -> list[Path]:
    return [root for root in roots if root in path.parents]


def _row(spare: Spare) -> SpareFile:
    return SpareFile(spare.file.entry.path, spare.keeper.first.entry.path, spare.file.entry.size)


def _failure(path: Path, error: Exception) -> Failure:
    return Failure(path, getattr(error, "strerror", None) or str(error))
