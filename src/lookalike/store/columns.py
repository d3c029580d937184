"""What filters ask about each file, kept as arrays in ``derived/``.

The catalog takes seconds to filter a million files, and these take milliseconds. Each column is
made when a filter first needs it after a change, and has the files in order of root and path.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lookalike.arrays import Array
from lookalike.store import derived
from lookalike.store.catalog import FILES, Catalog
from lookalike.store.filter import TAKEN, Filter
from lookalike.store.settings import IN_SCOPE

ENDING = "lower(substr(path, -6) || '')"
NUMBERS = {
    "content": "ifnull(content, 0)",
    "taken": f"ifnull(strftime('%s', {TAKEN}) + 0, 0)",
    "side": "(SELECT ifnull(max(min(width, height)), 0) FROM views "
    "WHERE views.content = files.content AND tile = 0)",
}
# Texts are few, so each file has only the number of its own. As hex they need not be valid UTF-8.
TEXTS = {"camera": "hex(lower(camera))", "ending": f"hex(substr({ENDING}, instr({ENDING}, '.')))"}


class Columns:
    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self._catalog, self._folder = catalog, folder
        self._loaded: dict[str, tuple[str, list[Array]]] = {}

    def contents(self, chosen: Filter) -> Array:
        """The same as `Catalog.contents`."""
        if chosen == Filter(chosen.scope):
            return self._catalog.contents(chosen)
        with self._catalog.database.transaction(write=False):
            contents = self._numbers("content")
            fits, rows = contents > 0, slice(None)
            if chosen.after:
                fits &= self._numbers("taken") >= _seconds(chosen.after)
            if chosen.before:
                fits &= self._numbers("taken") < _seconds(chosen.before)
            if chosen.min_size:
                fits &= self._numbers("side") >= np.int64(chosen.min_size)
            if camera := chosen.camera:
                fits &= self._where("camera", lambda text: camera.encode().lower() in text)
            if suffixes := chosen.suffixes or chosen.other_suffixes:
                endings = tuple(f".{each}".encode() for each in suffixes)
                fits &= self._where(
                    "ending", lambda t: t.endswith(endings) == bool(chosen.suffixes)
                )
            if chosen.scope:
                count, bounds = "SELECT count(*) FROM files WHERE", chosen.scope.bounds
                start = self._catalog.database.value(
                    f"{count} (root, path) < (:root, :low)", bounds
                )
                rows = slice(
                    start, start + self._catalog.database.value(f"{count} {IN_SCOPE}", bounds)
                )
        return contents[rows].compress(fits[rows])

    def _where(self, name: str, fits: Callable[[bytes], bool]) -> Array:
        values, texts = self._column(name)
        return np.array([fits(bytes.fromhex(text)) for text in texts.tolist()], bool).take(values)

    def _numbers(self, name: str) -> Array:
        return self._column(name)[0]

    def _column(self, name: str) -> list[Array]:
        """Each file's value, and the texts that the values stand for."""
        # A file without a date of its own has one that depends on the time zone.
        version, path = f"{self._catalog.state} {time.tzname}", self._folder / f"files-{name}.npz"
        if self._loaded.get(name, ("",))[0] != version:
            if not (column := derived.load(path, version, "values", "texts")):
                values, texts = column = self._read(name)
                derived.save(path, version, values=values, texts=texts)
            self._loaded[name] = version, column
        return self._loaded[name][1]

    def _read(self, name: str) -> list[Array]:
        each = f"SELECT {(NUMBERS | TEXTS)[name]} AS id FROM {FILES} ORDER BY root, path LIMIT -1"
        if name in NUMBERS:
            return [self._catalog.database.integers(each, []), np.zeros(0)]
        texts = json.loads(
            self._catalog.database.value(f"SELECT json_group_array(id) FROM ({each})")
        )
        numbers: dict[str, int] = {}
        values = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
        return [values, np.array([*numbers], str)]


def _seconds(date: str) -> np.int64:
    return np.datetime64(date, "s").astype(np.int64)
