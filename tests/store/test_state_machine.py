"""A real collection, driven at random beside a simple model of its files and labels.

A longer run: STEPS=10000 pytest tests/store/test_state_machine.py -s
"""

import io
import os
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from PIL import Image

from lookalike import Collection
from lookalike.images.files import digest_of
from lookalike.indexing import update
from lookalike.results import Label, table, to_csv
from tests.store.kit import picture, png, work_in_this_process
from tests.systems.kit import HAS_SYMLINKS

STEPS, STEPS_IN_A_RUN = int(os.environ.get("STEPS", 1000)), 50
PLACES = st.tuples(st.integers(0, 1), st.sampled_from(["a.png", "b.png", "d/a.png", "d/c.png"]))
ANY = st.integers(0, 99)
LINK = os.symlink if HAS_SYMLINKS else os.link
taken = Counter()


class Interruption(Exception):
    pass


class Folders(RuleBasedStateMachine):
    """A look is a picture's seed and its tone. Files that differ in metadata alone share one."""

    def __init__(self):
        super().__init__()
        self.scratch, self.numbers = Path(tempfile.mkdtemp()).resolve(), count(1)
        os.environ["LOOKALIKE_HOME"] = str(self.scratch / "home")
        self.roots, self.unplugged = [self.scratch / "one", self.scratch / "two"], set()
        self.looks, self.backups = {}, {}
        self.labels = set()
        """(category, look): each must be on a file with that look, if there is one."""
        self.allowed = set()
        """(category, seed): no label may be on anything else."""
        self.may_be_orphaned = set()

    def check_invariants(self, *arguments):
        taken["steps"] += 1
        super().check_invariants(*arguments)

    def teardown(self):
        try:
            if hasattr(self, "collection"):
                self.update()
        finally:
            shutil.rmtree(self.scratch)

    @initialize(subfolder_first=st.booleans())
    def start(self, subfolder_first):
        for root in self.roots:
            (root / "d").mkdir(parents=True)
        for seed, place in enumerate([(0, "a.png"), (0, "d/a.png"), (0, "d/c.png"), (1, "b.png")]):
            self.add(place, seed)
        self.collection = Collection(
            self.roots[0] / "d" if subfolder_first else self.roots[0], model="none"
        )
        self.collection.update()
        self.mark("cats", self.roots[0] / "d/a.png")
        self.collection = Collection(self.roots[0], model="none")
        self.collection.update(add=self.roots[1])
        self.index = self.collection.status().index

    # The model

    def files(self):
        return sorted(p for root in self.roots for p in root.rglob("*.png") if p.exists())

    def choose(self, number):
        """A file that is no link, if there is any."""
        files = [path for path in self.files() if not path.is_symlink()]
        return files[number % len(files)] if files else None

    def path(self, place):
        return None if place[0] in self.unplugged else self.roots[place[0]] / place[1]

    def write(self, path, look):
        data = png(picture(*look), next(self.numbers))
        self.looks[digest_of(io.BytesIO(data)).hex()] = look
        path.unlink(missing_ok=True)
        path.write_bytes(data)

    def look(self, path):
        return self.looks[digest_of(io.BytesIO(path.read_bytes())).hex()]

    def mark(self, category, path):
        self.collection.label(category, path)
        self.labels.add((category, self.look(path)))
        self.allowed.add((category, self.look(path)[0]))

    def categories_on(self, path):
        return {e.category for e in self.collection.labels() if e.path == path and not e.orphaned}

    # Files

    @rule(place=PLACES, seed=st.integers(0, 7))
    def add(self, place, seed):
        if path := self.path(place):
            path.unlink(missing_ok=True)
            known = {look for look in self.looks.values() if look[0] == seed}
            self.write(path, max(known, default=(seed, 1.0)))

    @rule(file=ANY)
    def edit(self, file):
        self.update()
        if (path := self.choose(file)) and (before := self.look(path))[1] == 1:
            categories, look = (
                self.categories_on(path),
                (before[0], 1.1 + next(self.numbers) / 1000),
            )
            self.write(path, look)
            self.labels -= {(category, before) for category in categories}
            self.labels |= {(category, look) for category in categories}
            self.update()
            assert self.categories_on(path) >= categories

    @rule(file=ANY)
    def retag(self, file):
        if path := self.choose(file):
            self.write(path, self.look(path))

    @rule(file=ANY, place=PLACES, how=st.sampled_from(["move", "copy", "link", "move and retag"]))
    def move(self, file, place, how):
        if (source := self.choose(file)) and (target := self.path(place)) and source != target:
            target.unlink(missing_ok=True)
            {"copy": shutil.copy, "link": LINK}.get(how, os.rename)(source, target)
            if how == "move and retag":
                self.write(target, self.look(target))

    @rule(first=ANY, second=ANY)
    def swap(self, first, second):
        if (one := self.choose(first)) != (other := self.choose(second)):
            one.rename(self.scratch / "aside")
            other.rename(one)
            (self.scratch / "aside").rename(other)

    @rule(file=ANY)
    def delete(self, file):
        if path := self.choose(file):
            path.unlink()

    @rule(root=st.integers(0, 1))
    def unplug_or_plug_in(self, root):
        places = [self.roots[root], self.scratch / f"unplugged {root}"]
        os.rename(*places[:: -1 if root in self.unplugged else 1])
        self.unplugged ^= {root}

    @rule(root=st.integers(0, 1), leave_link=st.booleans())
    def relocate(self, root, leave_link):
        if root not in self.unplugged:
            old, new = self.roots[root], self.scratch / f"moved {next(self.numbers)}"
            self.roots[root] = old.rename(new)
            if leave_link and HAS_SYMLINKS:
                old.symlink_to(new)
                self.update()
            else:
                Collection(old).relocate(new)
                self.collection = Collection(self.roots[0])

    # Labels

    @rule(file=ANY, category=st.sampled_from(["cats", "dogs"]))
    def label(self, file, category):
        self.update()
        if path := self.choose(file):
            self.mark(category, path)

    @rule(what=st.sampled_from(["labels.sqlite", "catalog.sqlite", "csv"]))
    def back_up_or_restore(self, what):
        if what not in self.backups:
            self.update()
            csv = to_csv(table(self.collection.labels()), Label.COLUMNS).encode()
            data = csv if what == "csv" else (self.index / what).read_bytes()
            self.backups[what] = data, {*self.labels}, {*self.may_be_orphaned}
            return
        data, labels, may_be_orphaned = self.backups.pop(what)
        if what == "csv":
            self.update()
            (self.index / "labels.sqlite").unlink()
            (self.scratch / "labels.csv").write_bytes(data)
            self.collection.label(from_csv=self.scratch / "labels.csv")
            # A CSV row knows a retagged file only at its old path.
            present = {e.content[:32] for e in self.collection.labels() if e.orphaned}
            may_be_orphaned |= {e for e in labels if e[1] in map(self.looks.get, present)}
        else:
            (self.index / what).write_bytes(data)
        if what != "catalog.sqlite":
            self.labels, self.may_be_orphaned = labels, may_be_orphaned

    # The index

    @rule(what=st.sampled_from(["catalog.sqlite", "thumbnails.sqlite", "derived"]))
    def lose(self, what):
        shutil.rmtree(self.index / what, ignore_errors=True)
        (self.index / what).unlink(missing_ok=True)

    @rule(after=st.integers(0, 5), tile=st.sampled_from([0, 32]))
    def interrupt(self, after, tile):
        calls, exclude = count(), (f"{next(self.numbers)}.gif",)

        def stop(_):
            if next(calls) == after:
                raise Interruption

        before = self.collection.status()
        with suppress(Interruption):
            self.collection.update(tile=tile, exclude=exclude, progress=stop)
        now = self.collection.status()
        assert (now.tile, now.exclude) in [(before.tile, before.exclude), (tile, exclude)]

    @rule()
    def update(self):
        taken["updates"] += 1
        assert not self.collection.update().failed
        online = [entry for entry in self.collection.entries() if not entry.offline]
        assert sorted(entry.path for entry in online) == self.files()
        if not self.collection.status().offline:
            self.compare_with_a_fresh_index()

        labels = self.collection.labels()
        placed, orphaned = set(), set()
        for label in labels:
            look = self.looks[label.content[:32]]
            assert (label.category, look[0]) in self.allowed
            assert label.orphaned or label.offline or self.look(label.path) == look
            (orphaned if label.orphaned else placed).add((label.category, look))
        here = {self.look(entry.path) for entry in online}
        for category, look in self.labels:
            if look in here and (category, look) not in self.may_be_orphaned:
                assert (category, look) in placed
            assert (category, look[0]) in {(c, kept[0]) for c, kept in placed | orphaned}
        for label in labels:
            assert label.orphaned or {e.path for e in online if e.id == label.id} <= {
                other.path for other in labels if other.category == label.category
            }

    def compare_with_a_fresh_index(self):
        if not (roots := [root for root in self.roots if root.exists()]):
            return
        fresh = Collection(roots[0], index=self.scratch / "fresh", model="none")
        fresh.update(add=roots[1:], tile=self.collection.status().tile)
        assert self.collection.entries() == fresh.entries()
        np.testing.assert_array_equal(self.collection.vectors()[1], fresh.vectors()[1])
        for entry in fresh.entries():
            assert Image.open(io.BytesIO(self.collection.thumbnail(entry))).size == (64, 48)
        query = np.asarray(picture(0))
        assert self.collection.search(query, pattern=True) == fresh.search(query, pattern=True)
        shutil.rmtree(self.scratch / "fresh")
        taken["comparisons with a fresh index"] += 1


def test_no_history_loses_a_label_or_leaves_anything_stale(monkeypatch: pytest.MonkeyPatch):
    work_in_this_process(monkeypatch)
    monkeypatch.setattr(update, "COMMIT_FILES", 2)
    monkeypatch.setenv("LOOKALIKE_HOME", "restored afterwards")
    limits = {"max_examples": STEPS // STEPS_IN_A_RUN, "stateful_step_count": STEPS_IN_A_RUN}
    run_state_machine_as_test(Folders, settings=settings(phases=[Phase.generate], **limits))
    print(dict(taken))
    assert taken["comparisons with a fresh index"]
