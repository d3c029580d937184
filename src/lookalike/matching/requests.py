"""What a user may ask of `duplicates` and `dedupe`, checked before any work begins."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lookalike.errors import UsageError, require_choice
from lookalike.images.files import printable
from lookalike.system import PathLike, absolute, canonical

KINDS = "identical", "copy", "hardlink", "symlink", "crop", "edit", "similar"
DEFAULT_KINDS = KINDS[:-1]


@dataclass(frozen=True)
class Request:
    kinds: frozenset[str]
    keep: list[Path]
    whole_frames: bool = False
    """Seek only versions with the same frame. Crops and borders take ten times as long."""

    @classmethod
    def of(cls, kinds: Iterable[str], keep: Iterable[PathLike]) -> Request:
        for kind in (kinds := list(kinds)):
            require_choice("kind", kind, KINDS)
        folders = [absolute(folder) for folder in keep]
        # A misspelt folder would protect nothing.
        if missing := [folder for folder in folders if not folder.exists()]:
            raise UsageError(f"--keep takes a folder or file, and {printable(missing[0])} is none.")
        spellings = [*folders, *map(canonical, folders)]
        return cls(frozenset(kinds or DEFAULT_KINDS), spellings)


@dataclass(frozen=True)
class Action:
    """With none of them, `dedupe` only plans."""

    move_to: PathLike | None = None
    trash: bool = False
    undo: PathLike | None = None

    def __post_init__(self) -> None:
        if (self.move_to is not None) + bool(self.trash) + (self.undo is not None) > 1:
            raise UsageError("Choose one of --move-to, --trash and --undo.")
        if "" in (self.move_to, self.undo):
            raise UsageError("--move-to and --undo take a folder; got an empty name.")

    @property
    def moves_files(self) -> bool:
        return self != Action()
