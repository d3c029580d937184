"""What the names of folders say: the class of their images, and their split."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from lookalike.categories.labelling import SPLIT, classes_of

type Folder = tuple[str, ...]
"""The parts of its path."""

# Folders that are named by a date or by a camera are no classes, unless they are a few among many.
NO_CLASS = re.compile(r"(19|20)\d\d([01]\d([0-3]\d)?)?(\D.*)?|DCIM|\d{3}[A-Z_][A-Z\d_]{4}")
# A model learns from the first of these, so a leak is reported in the later ones.
SPLIT_ORDER = {"train": 0, "val": 1, "valid": 1, "validation": 1, "dev": 2, "eval": 3, "test": 4}


@dataclass(frozen=True)
class Layout:
    """Folders without a class or a split are left out."""

    classes: dict[Folder, str]
    splits: dict[Folder, str]

    @classmethod
    def of(cls, files: Counter[Folder]) -> Layout:
        """From the number of files in each folder, below the folder that holds them all.

        It reads ``CLASS``, ``SPLIT``, ``SPLIT/CLASS`` and ``CLASS/SPLIT``, with anything below.
        """
        rest = _below_common({folder: folder for folder in files})
        splits = _splits(rest, files)
        for folder, (depth, _) in splits.items():
            rest[folder] = rest[folder][:depth] + rest[folder][depth + 1 :]
        named = _below_common({folder: parts for folder, parts in rest.items() if parts})
        names = {parts[0] for parts in named.values() if parts}
        dated = set(filter(NO_CLASS.fullmatch, names))
        names -= dated if 2 * len(dated) >= len(names) else set()
        classes = {
            folder: parts[0] for folder, parts in named.items() if parts and parts[0] in names
        }
        return cls(classes, {folder: name for folder, (_, name) in splits.items()})


def split_rank(name: str) -> tuple[int, str]:
    match = SPLIT.fullmatch(name)
    return SPLIT_ORDER[match[2].lower()] if match else len(SPLIT_ORDER), name


def _below_common(parts: dict[Folder, Folder]) -> dict[Folder, Folder]:
    levels = map(set, zip(*parts.values(), strict=False))
    shared = len(list(takewhile(lambda names: len(names) == 1, levels)))
    return {folder: own[shared:] for folder, own in parts.items()}


def _splits(parts: dict[Folder, Folder], files: Counter[Folder]) -> dict[Folder, tuple[int, str]]:
    """Each folder's split, and how deep its name lies. A lone ``train`` is a class of vehicles."""
    classes = classes_of({own[:2] for own in parts.values() if own})
    if any(name != own[0] for own, name in classes.items()):
        tops = {own[0] for own in classes}
        return {
            folder: (0, own[0])
            for folder, own in parts.items()
            if own and (own[0] in tops or SPLIT.fullmatch(own[0]))
        }
    for depth in range(3):
        found = {f: p[depth] for f, p in parts.items() if p[depth:] and SPLIT.fullmatch(p[depth])}
        are_several = len({split_rank(name)[0] for name in found.values()}) > 1
        if are_several and 2 * sum(files[folder] for folder in found) >= files.total():
            return {folder: (depth, name) for folder, name in found.items()}
    return {}
