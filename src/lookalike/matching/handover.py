"""Passing a spare's labels to its keeper."""

import os
from collections import defaultdict
from dataclasses import replace
from typing import Any

from lookalike.images.box import Box
from lookalike.matching.affine import chain, footprint, framing, orienting
from lookalike.matching.copies import Spare
from lookalike.matching.moving import Move
from lookalike.matching.resampling import likely_orientations
from lookalike.store.catalog import Item
from lookalike.store.labels import LabelStore, StoredLabel
from lookalike.vectors.corpus import Corpus


class Handover:
    def __init__(self, store: LabelStore, corpus: Corpus) -> None:
        self._store, self._corpus = store, corpus.whole
        self._labels: dict[bytes, list[StoredLabel]] = defaultdict(list)
        for label in store.all():
            self._labels[label.item.digest].append(label)
        self._is_positive = {e.key: e.positive for own in self._labels.values() for e in own}

    def objection(self, spare: Spare) -> str | None:
        """Ask once for each spare, since one that may go speaks for its keeper from then on."""
        passed = [self._on_keeper(label, spare) for label in self._own(spare)]
        if None in passed:
            return "it has a label that cannot be placed on its keeper"
        labels = [label for label in passed if label]
        if any(self._is_positive.get(e.key, e.positive) != e.positive for e in labels):
            return "its labels contradict those of its keeper"
        self._is_positive |= {label.key: label.positive for label in labels}
        return None

    def give(self, spare: Spare) -> None:
        """Before the spare goes, so that a kill loses no label."""
        if passed := [e for label in self._own(spare) if (e := self._on_keeper(label, spare))]:
            self._store.add(passed, overrule=False)

    def forget(self, spare: Spare) -> None:
        """Once the last file with its bytes has gone, its own labels would only be orphans."""
        if labels := self._own(spare):
            (entries,) = self._corpus.entries_of([self._corpus.find(Item(spare.digest))]).values()
            if not any(entry.offline or os.path.lexists(entry.path) for entry in entries):
                self._store.change(remove=labels)

    def records(self, spare: Spare) -> list[dict[str, Any]]:
        """Its labels, as the manifest keeps them for `restore`."""
        return [
            {"category": e.category, "frame": e.item.frame, "box": e.box, "positive": e.positive}
            for e in self._own(spare)
        ]

    def restore(self, move: Move) -> None:
        """The next update fills in what else a label knows of its picture."""
        labels = [
            StoredLabel(
                record["category"],
                Item(bytes.fromhex(move.digest), record["frame"]),
                Box(*record["box"]) if record["box"] else None,
                record["positive"],
                move.path,
            )
            for record in move.labels
        ]
        if labels:
            self._store.add(labels, overrule=False)

    def _own(self, spare: Spare) -> list[StoredLabel]:
        """Identical files share their labels already."""
        return [] if spare.content is spare.keeper else self._labels.get(spare.digest, [])

    def _on_keeper(self, label: StoredLabel, spare: Spare) -> StoredLabel | None:
        corpus, path = self._corpus, spare.keeper.first.entry.path
        if not (item := corpus.find(Item(spare.keeper.digest, label.item.frame))):
            return None
        passed = self._store.make(label.category, item, path, label.positive, None)
        if not label.box:
            return passed
        entries = corpus.entries_of([label.view, item])
        old, new = (corpus.miniature(entries[each][0]) for each in (label.view, item))
        if (orientation := next(likely_orientations(old.pixels, new.pixels), None)) is None:
            return None
        turn = orienting(orientation, old.width, old.height)
        affine = chain(turn, framing(footprint(old.box, turn), new.width, new.height))
        box = footprint(label.box, affine).intersection(new.box)
        return replace(passed, box=box) if box.area else None
