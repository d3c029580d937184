"""Which of two files is the likelier original, and whether the other may go."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from lookalike.images.files import RAW_SUFFIXES, suffix
from lookalike.images.picture import Metadata
from lookalike.matching import generation, proof, video_proof
from lookalike.matching.originals import Original
from lookalike.matching.verdicts import SURE, Lineage, Relation, Verdicts
from lookalike.results import Entry

# File systems keep dates to as little as two seconds.
DATE_SLACK = 2
# So many decoded originals are kept for each thread. More saves decoding, and takes memory.
MOST_OPEN = 3
# Folders whose files belong to a program's database: Apple's, Adobe's, Capture One's and Eagle's.
LIBRARY_ENDINGS = (
    *(".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", "iphoto library"),
    *(".migratedaplibrary", "photo booth library", ".imovielibrary", ".fcpbundle"),
    *(".lrdata", ".lrlibrary", ".lrcat-data", ".cocatalog", ".library"),
)
UNDECIDED = "nothing shows which is the original"
DETAIL = "it has the most real detail"
EVIDENCE = {
    "whole": "it shows the whole picture",
    "pixels": "it has far more pixels",
    "border": "it has no border",
    "mark": "it has no watermark or caption",
    "color": "it is in colour",
}


@dataclass(frozen=True)
class File:
    """An indexed file, as the file system has it now."""

    entry: Entry
    is_kept: bool
    is_link: bool = False
    real_path: Path | None = None
    identity: object = None
    """Equal for all names of one file."""
    modified: float = 2.0**62
    names: int = 1
    """How many hard links it has."""

    @classmethod
    def of(cls, entry: Entry, keep: Sequence[Path], resolve: Callable[[Path], Path]) -> File:
        """``resolve`` follows the links in a path. It may remember folders."""
        path = entry.path
        is_kept, status = any(map(path.is_relative_to, keep)), None
        with suppress(OSError):
            status = None if entry.offline else path.stat()
        if not status:
            return cls(replace(entry, offline=True), is_kept, identity=path)
        is_link = path.is_symlink()
        real = resolve(path) if is_link else resolve(path.parent) / path.name
        is_kept |= not is_link and any(map(real.is_relative_to, keep))
        identity = (status.st_dev, status.st_ino) if status.st_ino else real
        return cls(entry, is_kept, is_link, real, identity, status.st_mtime, status.st_nlink)

    @property
    def is_in_library(self) -> bool:
        parts = (*self.entry.path.parent.parts, *(self.real_path or self.entry.path).parent.parts)
        return any(part.lower().endswith(LIBRARY_ENDINGS) for part in parts)

    @property
    def standing(self) -> tuple[bool, ...]:
        """What counts before any pixel does. A link or an absent file cannot replace another."""
        is_real = not self.entry.offline and not self.is_link
        is_raw = suffix(self.entry.path.name) in RAW_SUFFIXES
        return self.is_kept and is_real, not self.entry.offline, is_real, is_raw

    @property
    def order(self) -> tuple[Any, ...]:
        """Among files with the same bytes, the least is the original. Copies get longer names."""
        path = self.entry.path
        is_behind_link = self.real_path != path
        return (
            [not s for s in self.standing],
            not self.is_in_library,
            is_behind_link,
            self.modified // DATE_SLACK,
            len(path.name),
            path,
        )

    def reason_over(self, other: File) -> str:
        if reason := _standing_reason(self, other):
            return reason
        if self.is_in_library != other.is_in_library:
            return "it is in a photo library"
        is_older = self.modified // DATE_SLACK < other.modified // DATE_SLACK
        return "it is the oldest" if is_older else "it has the simplest name"


def _standing_reason(first: File, second: File) -> str | None:
    reasons = (
        "it is in a folder to keep",
        "it is online",
        "it is a real file, not a link",
        "it is RAW",
    )
    both = zip(reasons, first.standing, second.standing, strict=True)
    return next((reason for reason, ours, theirs in both if ours != theirs), None)


@dataclass(frozen=True, eq=False)
class Content:
    """The files that have the same bytes, the likeliest original first."""

    digest: bytes
    files: list[File]
    metadata: Metadata

    @property
    def first(self) -> File:
        return self.files[0]

    @property
    def is_raw(self) -> bool:
        return self.first.standing[-1]

    @property
    def is_video(self) -> bool:
        return self.first.entry.time is not None

    @property
    def size(self) -> tuple[int, int]:
        return self.first.entry.width, self.first.entry.height

    @property
    def camera_facts(self) -> int:
        """Encoders stamp a video with the time of encoding, so there a date says nothing."""
        return bool(self.metadata.taken and not self.is_video) + bool(self.metadata.camera)

    @cached_property
    def order(self) -> tuple[Any, ...]:
        """A guess without reading the files, which says who is compared with whom first."""
        entry = self.first.entry
        return (
            self.first.order[0],
            -entry.width * entry.height,
            -self.camera_facts,
            -entry.size,
            entry.path,
        )

    def is_other_shot(self, other: Content) -> bool:
        a, b = self.metadata, other.metadata
        both = (a.taken, b.taken), (a.instance, b.instance)
        return not self.is_video and any(all(pair) and pair[0] != pair[1] for pair in both)


@dataclass(frozen=True)
class Preference:
    winner: Content
    reason: str
    is_settled: bool = False
    """Whether the evidence is good enough to let the other go, if that is a copy."""


class Judge:
    """Compares contents, reading their originals for what the cache does not hold."""

    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        self._original = lru_cache(MOST_OPEN)(_open)

    def is_copy(self, keeper: Content, spare: Content) -> bool:
        """Whether the keeper is proved to show everything that the spare does."""
        if not self.covering(keeper, spare)[0]:
            return False
        lineage = self._lineage(keeper, spare, is_toned=False)
        return lineage.detail >= 0 and lineage.generation > -SURE and not lineage.is_independent

    def covering(self, first: Content, second: Content) -> tuple[bool, ...]:
        """`proof.covering`, where the metadata allows it."""
        if first.is_raw or second.is_raw or first.is_other_shot(second):
            return False, False
        measure = video_proof.covering if first.is_video else proof.covering
        found = self._recall("covering", measure, *sorted((first, second), key=_digest))
        return tuple(found or (False, False))[:: 1 if first.digest < second.digest else -1]

    def prefer_copy(self, first: Content, second: Content) -> Preference:
        return _weigh(first, second, self._lineage(first, second, is_toned=False), None)

    def prefer(self, first: Content, second: Content, relation: Relation | None) -> Preference:
        """``relation`` is None if the two are known only through others."""
        is_needed = (
            relation and relation.has_same_frame and first.first.standing == second.first.standing
        )
        lineage = self._lineage(first, second, is_toned=True) if is_needed else Lineage()
        return _weigh(first, second, lineage, relation)

    def sharpness(self, content: Content) -> float:
        return self._recall("sharpness", generation.sharpness, content) or 0

    def _lineage(self, first: Content, second: Content, *, is_toned: bool) -> Lineage:
        def measure(*originals: Any) -> tuple[Any, ...]:
            if first.is_video:
                return astuple(video_proof.trace(*originals))
            return astuple(generation.trace(*originals, is_toned=is_toned))

        topic = "toned lineage" if is_toned and not first.is_video else "lineage"
        found = self._recall(topic, measure, *sorted((first, second), key=_digest))
        lineage = Lineage(*found) if found else Lineage(is_independent=True)
        lineage = lineage if first.digest < second.digest else lineage.swapped()
        # Sharpening passes for detail, so a video's is in doubt if the other is the older.
        is_doubtful = first.is_video and lineage.detail * _age(first, second) < 0
        return replace(lineage, detail=0) if is_doubtful else lineage

    def _recall(self, topic: str, measure: Callable[..., Any], *contents: Content) -> Any:
        """None if a file is offline, has changed or cannot be read to its end."""

        def find() -> Any:
            try:
                return measure(*map(self._original, contents))
            except Exception:  # Decoders raise every kind of error on a damaged later frame.
                return None

        if any(content.first.entry.offline for content in contents):
            return None
        return self._verdicts.recall(topic, b"".join(map(_digest, contents)), find)


def _open(content: Content) -> Original | video_proof.Recording:
    kind = video_proof.Recording if content.is_video else Original
    return kind(content.first.entry.path, content.digest)


def _weigh(
    first: Content, second: Content, lineage: Lineage, relation: Relation | None
) -> Preference:
    """The first piece of evidence that tells them apart decides. Positive speaks for ``first``."""
    ours, theirs = first.first, second.first
    standing = (ours.standing > theirs.standing) - (ours.standing < theirs.standing)
    camera, age = first.camera_facts - second.camera_facts, _age(first, second)
    seen = {relation.evidence: 1 - 2 * relation.favored} if relation else {}
    if "color" in seen and first.size == second.size:  # Dithering and grain pass for detail.
        lineage = replace(lineage, detail=0)
    border = seen.get("border", 0)
    is_outresolved = bool(relation and relation.is_outresolved and camera * border <= 0)
    # Each has a sign, a reason, and whether it is enough to let a copy go.
    evidence: list[tuple[float, str, bool]] = [
        (standing, _standing_reason(ours, theirs) or "", True),
        (seen.get("whole", 0), EVIDENCE["whole"], False),
        (seen.get("pixels", 0), EVIDENCE["pixels"], False),
        (-border * is_outresolved, DETAIL, False),
        (border, EVIDENCE["border"], False),
        (_if_sure(lineage.generation), "the others were saved from it", True),
        (_if_sure(lineage.detail), DETAIL, True),
        (camera, "it has camera metadata", True),
        (lineage.detail, DETAIL, False),
        (lineage.content, "it has more frames, more bits or transparency", False),
        (seen.get("color", 0), EVIDENCE["color"], False),
        (lineage.shading, "it has no vignette", False),
        (
            lineage.generation,
            "the others bear traces of its compression",
            lineage.is_exact or age * lineage.generation > 0,
        ),
        # Clipping comes first, since the detail that it wipes out looks like a mark in the other.
        (lineage.clipping, "it has the fullest range of tones", False),
        (seen.get("mark", 0), EVIDENCE["mark"], False),
        (age, "it is the oldest", lineage.is_exact and lineage.has_tags[age < 0]),
    ]
    for sign, reason, is_enough in evidence:
        if sign:
            against = camera, lineage.detail or lineage.generation
            is_settled = is_enough and all(sign * other >= 0 for other in against)
            return Preference(first if sign > 0 else second, reason, is_settled)
    return Preference(min(first, second, key=partial(_guess, first, second)), UNDECIDED)


def _guess(first: Content, second: Content, content: Content) -> tuple[Any, ...]:
    """Programs reduce more often than they enlarge, and add to the name of what they save."""
    path = content.first.entry.path
    is_base = all(path.stem in each.first.entry.path.stem for each in (first, second))
    return -math.prod(content.size), not is_base, content.first.modified, path


def _if_sure(sign: int) -> int:
    return sign if abs(sign) == SURE else 0


def _age(first: Content, second: Content) -> int:
    """1 if the first is older, by when it was taken or else when its file was changed."""
    ours, theirs = first.metadata.taken, second.metadata.taken
    if ours and theirs and ours != theirs:
        return 1 if ours < theirs else -1
    gap = second.first.modified - first.first.modified
    return (gap > DATE_SLACK) - (gap < -DATE_SLACK)


def in_order(contents: Iterable[Content]) -> list[Content]:
    return sorted(contents, key=lambda content: content.order)


def reasons(preferences: Iterable[Preference]) -> str:
    return "; ".join(dict.fromkeys(preference.reason for preference in preferences))


def _digest(content: Content) -> bytes:
    return content.digest
