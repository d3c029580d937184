"""Moving files so that a kill or a full disk loses nothing, and the manifest that can undo it.

At every moment a file is whole in its old place, in its new one, or in both.
"""

import errno
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from blake3 import blake3

from lookalike.errors import UsageError
from lookalike.images.files import Stamp, digest_of, open_file
from lookalike.system import WINDOWS, remove, retry_if_in_use

MANIFEST = "lookalike-manifest.jsonl"


def digest_at(path: Path) -> bytes:
    with open_file(path) as file:
        return digest_of(file)


def move(source: Path, target: Path) -> None:
    """Raises FileExistsError rather than overwrite, and OSError with the source still in place."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        _rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _move_across_disks(source, target)


def _rename(source: Path, target: Path) -> None:
    """A new link cannot replace a file, as a rename can. But not every file system has links."""
    if WINDOWS:  # There a rename replaces nothing.
        return retry_if_in_use(lambda: os.rename(source, target))
    try:
        os.link(source, target)
    except OSError:
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, "a file is in the way", str(target)) from None
        os.rename(source, target)
    else:
        _let_go(source, target)


def _move_across_disks(source: Path, target: Path) -> None:
    scratch, stamp = scratch_for(target), Stamp.at(source)
    try:
        remove(scratch)
        with source.open("rb") as old, scratch.open("xb") as new:
            with suppress(OSError):  # A private file is private from its first byte.
                shutil.copymode(source, scratch)
            shutil.copyfileobj(old, new)
            new.flush()
            os.fsync(new.fileno())
        with suppress(OSError):
            shutil.copystat(source, scratch)
        if digest_at(scratch) != digest_at(source) or stamp != Stamp.at(source):
            raise OSError(errno.EIO, "its copy differs from it")
        _rename(scratch, target)
    finally:
        with suppress(OSError):
            remove(scratch)
    _let_go(source, target)


def _let_go(source: Path, target: Path) -> None:
    """Remove the old name once the new one is on the disk, or else take the new one back."""
    _flush_folder(target.parent)
    try:
        remove(source)
    except OSError:
        if source.exists():
            remove(target)
            raise


def scratch_for(target: Path) -> Path:
    """No image's name, and always the same, so that a later run removes it.

    It has no leading dot, which on a share can leave the finished file marked as hidden.
    """
    return target.with_name(f"lookalike-{blake3(os.fsencode(target.name)).hexdigest(6)}.part")


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder, and need not.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def are_twins(first: Path, second: Path) -> bool:
    """Whether these are two entries with the same bytes, as a move that was cut short leaves."""
    if first.is_symlink() or second.is_symlink() or not (first.is_file() and second.is_file()):
        return False
    is_one_entry = first.name == second.name and first.parent.samefile(second.parent)
    return not is_one_entry and digest_at(first) == digest_at(second)


@dataclass(frozen=True)
class Move:
    path: Path
    moved_to: Path
    """Relative to the manifest's folder."""
    keeper: Path
    digest: str
    labels: list[dict[str, Any]]


class Manifest:
    """A line of JSON for each move, which is on the disk before the move begins."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / MANIFEST

    def add(self, move: Move) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        record = vars(move) | {"moved_to": move.moved_to.as_posix()}
        with self.path.open("ab+") as file:
            file.seek(max(0, file.tell() - 1))
            is_cut_short = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_cut_short + json.dumps(record, default=str).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def take_back_unfinished(self) -> None:
        """A kill can leave the last file in both places. Then it stays in its old one."""
        for move in self.moves()[-1:] if self.path.is_file() else []:
            held = self.folder / move.moved_to
            if self.holds(held):
                remove(scratch_for(held))
                if are_twins(held, move.path):
                    remove(held)

    def holds(self, path: Path) -> bool:
        return path.parent.resolve().is_relative_to(self.folder)

    def remove(self, moves: list[Move]) -> None:
        """With the subfolders that the moves made, if they are empty."""
        for subfolder in sorted(
            {p for move in moves for p in move.moved_to.parents[:-1]}, reverse=True
        ):
            with suppress(OSError):
                (self.folder / subfolder).rmdir()
        self.path.unlink()

    def moves(self) -> list[Move]:
        """A line that a kill or a full disk cut short is skipped: its move never began."""
        if not self.path.is_file():
            raise UsageError(f"{self.folder} has no {MANIFEST}, so dedupe has moved nothing there.")
        moves = []
        for line in self.path.read_text("utf-8-sig", "replace").splitlines():
            with suppress(ValueError, KeyError, TypeError):
                record = json.loads(line)
                path, moved_to, keeper = (Path(record[k]) for k in ("path", "moved_to", "keeper"))
                moves.append(Move(path, moved_to, keeper, record["digest"], record["labels"]))
        return moves
