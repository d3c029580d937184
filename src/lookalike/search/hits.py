"""What a search returns."""

import base64
import html
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lookalike.arrays import Array
from lookalike.images.box import Box
from lookalike.images.names import printable
from lookalike.store.catalog import Catalog
from lookalike.store.records import Entry, Scope

NOTEBOOK_HITS = 100


@dataclass(frozen=True)
class Ranking:
    """Contents, best first, each once."""

    contents: Array
    scores: Array
    boxes: Array | None = None

    def __len__(self) -> int:
        return len(self.contents)

    def __getitem__(self, rows: Array | slice) -> "Ranking":
        boxes = None if self.boxes is None else self.boxes[rows]
        return Ranking(self.contents[rows], self.scores[rows], boxes)

    def box(self, row: int) -> Box | None:
        return None if self.boxes is None else Box(*self.boxes[row].tolist())


@dataclass(frozen=True)
class Hit:
    path: Path
    score: float
    box: Box | None
    offline: bool
    entry: Entry = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "score": self.score,
            "box": self.box,
            "offline": self.offline,
        }


class Hits(list[Hit]):
    """A list of hits, best first, that a notebook shows as a grid of thumbnails."""

    _catalog: Catalog

    @classmethod
    def of(
        cls, ranking: Ranking, catalog: Catalog, scope: Scope | None, asked: list[Path], top: int
    ) -> "Hits":
        """A hit for each file. Among identical files, one that was ``asked`` about comes first."""
        hits = cls()
        hits._catalog = catalog
        entries = catalog.entries_of(ranking.contents.tolist(), scope)
        for row, content in enumerate(ranking.contents.tolist()):
            score = round(float(ranking.scores[row]), 4)
            for entry in sorted(entries[content], key=lambda entry: entry.path not in asked):
                hits.append(Hit(entry.path, score, ranking.box(row), entry.offline, entry))
        del hits[top:]
        return hits

    def save_sheet(self, path: "str | os.PathLike[str]") -> None:
        """Write a contact sheet, with any boxes drawn in."""
        from lookalike.images.sheet import Cell, save_sheet

        cells = [Cell(self._catalog.miniature(hit.entry), _caption(hit), hit.box) for hit in self]
        save_sheet(cells, Path(path).expanduser())

    def _repr_html_(self) -> str:
        from lookalike.images.sheet import Cell, framed
        from lookalike.images.thumbnails import to_jpeg

        figures = []
        for hit in self[:NOTEBOOK_HITS]:
            jpeg = to_jpeg(framed(Cell(self._catalog.miniature(hit.entry), "", hit.box)), 85)
            figures.append(
                '<figure style="margin:4px;width:220px" '
                f'title="{html.escape(printable(hit.path))}">'
                f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
                f"<figcaption>{html.escape(_caption(hit))}</figcaption></figure>"
            )
        return f'<div style="display:flex;flex-wrap:wrap;align-items:end">{"".join(figures)}</div>'


def _caption(hit: Hit) -> str:
    return f"{hit.score:.2f}  {printable(hit.path.name)}{' (offline)' * hit.offline}"
