"""Choosing files by folder, date, camera, type and size, before anything is ranked."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, TypedDict, Unpack

from lookalike.errors import LARGEST, UsageError, require_count
from lookalike.images.files import RAW_SUFFIXES, SUFFIXES, VIDEO_SUFFIXES
from lookalike.store.settings import IN_SCOPE, Scope

TAKEN = "ifnull(taken, strftime('%Y-%m-%dT%H:%M:%S', modified / 1e9, 'unixepoch', 'localtime'))"
HAS_SUFFIX = "EXISTS (SELECT 1 FROM json_each(:{}) WHERE files.path || '' LIKE '%.' || value)"
CONDITIONS = {
    "after": f"{TAKEN} >= :after",
    "before": f"{TAKEN} < :before",
    "camera": "instr(lower(camera), lower(:camera))",
    "suffixes": HAS_SUFFIX.format("suffixes"),
    "other_suffixes": "NOT " + HAS_SUFFIX.format("other_suffixes"),
    "min_size": "EXISTS (SELECT 1 FROM views v WHERE v.content = files.content AND v.tile = 0 "
    "AND min(v.width, v.height) >= :min_size)",
}
SAME_TYPE = ({"jpg", "jpeg", "jpe", "jfif"}, {"tif", "tiff"}, {"heic", "heif", "hif"})
KINDS = {"raw": RAW_SUFFIXES, "video": VIDEO_SUFFIXES}


class FilterOptions(TypedDict, total=False):
    after: str | int | date | None
    before: str | int | date | None
    camera: str | None
    type: str | None
    min_size: int | None


@dataclass(frozen=True)
class Filter:
    """Dates are in ISO 8601, to any precision, and so compare as text."""

    scope: Scope | None = None
    after: str | None = None
    before: str | None = None
    camera: str | None = None
    suffixes: tuple[str, ...] = ()
    other_suffixes: tuple[str, ...] = ()
    min_size: int = 0

    @classmethod
    def of(cls, scope: Scope | None, **options: Unpack[FilterOptions]) -> Filter:
        if unknown := options.keys() - FilterOptions.__optional_keys__:
            raise TypeError(f"Unexpected keyword argument {min(unknown)!r}.")
        after, before = (_date(name, options.get(name)) for name in ("after", "before"))
        camera = " ".join(str(options.get("camera") or "").split()).encode(errors="replace")
        require_count("min_size", size := options.get("min_size") or 0, 0)
        wanted, unwanted = (tuple(sorted(each)) for each in _suffixes(options.get("type")))
        return cls(
            scope, after, before, camera.decode() or None, wanted, unwanted, min(int(size), LARGEST)
        )

    def sql(self) -> tuple[str, dict[str, Any]]:
        """A condition on ``files`` joined with ``contents``, and its parameters."""
        parts = [condition for name, condition in CONDITIONS.items() if getattr(self, name)]
        values = vars(self) | {
            n: json.dumps(getattr(self, n)) for n in ("suffixes", "other_suffixes")
        }
        if self.scope:
            parts, values = [IN_SCOPE, *parts], values | self.scope.bounds
        return " AND ".join(parts) or "1", values


EVERYTHING = Filter()


def _date(name: str, value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, date):
        return value.isoformat()[:19]
    if re.fullmatch(r"\d{4}(-\d\d){0,2}", text := str(value)):
        with suppress(ValueError):
            date.fromisoformat(f"{text}-01-01"[:10])
            return text
    raise UsageError(f"{name} must be a date such as 2019, 2019-06 or 2019-06-15; got {value!r}.")


def _suffixes(kind: object) -> tuple[frozenset[str], frozenset[str]]:
    """Those that a file must have, and those that it must not."""
    none, name = frozenset[str](), str(kind).lower().removeprefix(".")
    if kind is None or name == "photo":
        return none, RAW_SUFFIXES | VIDEO_SUFFIXES if kind else none
    if name in KINDS or name in SUFFIXES:
        same = next((each for each in SAME_TYPE if name in each), {name})
        return KINDS.get(name, frozenset(same)), none
    raise UsageError(f"type must be photo, raw, video or an extension, such as png; got {kind!r}.")
