"""Words, added to an index from its thumbnails."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from lookalike import Collection, LookalikeError, Region
from lookalike.arrays import unit
from lookalike.descriptors.cards import WORDS_CARD
from lookalike.descriptors.describer import description
from lookalike.errors import IncompleteError, LookalikeWarning
from lookalike.indexing import added
from lookalike.progress import ADDING_WORDS
from lookalike.store.added import record
from lookalike.store.index import Index
from lookalike.system import lock
from lookalike.vectors.corpus import Corpus

KINDS = ("cat", "coffee", "rocket", "astronaut")


def stems(hits):
    return [hit.path.stem for hit in hits]


def scores(hits):
    return [(hit.path.name, hit.score) for hit in hits]


@pytest.fixture
def album(samples, tmp_path):
    """An index without words, of three photos of each of four things."""
    (tmp_path / "album").mkdir()
    for name in KINDS:
        for number in range(3):
            shutil.copy(
                samples / name / f"{number}.jpg", tmp_path / "album" / f"{name}{number}.jpg"
            )
    collection = Collection(tmp_path / "album", index=tmp_path / "index")
    collection.update()
    return collection


def interrupt(collection, monkeypatch, after, meanwhile=lambda: None):
    def stop(now):
        if now.stage == ADDING_WORDS and now.done > after:
            meanwhile()
            raise KeyboardInterrupt

    monkeypatch.setattr(added, "COMMIT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        collection.update(words=True, progress=stop)


def test_a_plain_index_names_the_option_and_its_size(album, lookalike):
    assert not album.status().words
    index = album.status().index
    refusal = lookalike("search", album.folder, "--index", index, "--text", "a cat", code=1)
    assert "--words" in refusal.stderr
    assert "1.5 GB" in refusal.stderr


def test_words_are_added_with_the_disk_unplugged(album, tmp_path, lookalike):
    album.folder.rename(tmp_path / "unplugged")
    place = album.folder, "--index", album.status().index
    lookalike("index", *place, "--words")
    status = lookalike.json("status", *place)
    assert (status["words"], status["awaiting_words"], status["offline"]) == (True, 0, 12)
    hits = lookalike.json("search", *place, "--text", "a cup of espresso", "--top", 3)
    assert all("coffee" in hit["path"] for hit in hits)


def test_an_interrupted_pass_gives_true_answers_and_resumes(album, monkeypatch, tasks):
    before = scores(album.search(album.folder / "cat0.jpg"))
    interrupt(album, monkeypatch, after=5)
    assert (album.status().awaiting_words, album.status().complete) == (7, True)
    assert scores(album.search(album.folder / "cat0.jpg")) == before
    with pytest.warns(LookalikeWarning, match="7 of 12 images have no words"):
        assert len(album.search(text="a cat")) == 5
    with pytest.raises(IncompleteError, match="7 of 12"):
        album.search(album.folder / "cat0.jpg", by="words")
    for entry in album.entries()[::3]:  # Whether or not the example has its words.
        with pytest.warns(LookalikeWarning):
            assert album.search(entry, text="a cat")[0].path == entry.path

    tasks.clear()
    album.update()
    assert len(tasks) == 7
    assert album.status().awaiting_words == 0
    assert scores(album.search(album.folder / "cat0.jpg")) != before


def test_commands_neither_wait_for_the_pass_nor_take_it_over(album, monkeypatch, lookalike):
    def search():
        query = album.folder, album.folder / "cat0.jpg", "--index", album.status().index
        assert len(lookalike.json("search", *query)) == 12

    interrupt(album, monkeypatch, after=2, meanwhile=search)
    monkeypatch.setattr(added, "SHORT_BACKLOG", 5)
    album.update(resume=False)
    with lock(album.status().index / "added.lock"):
        album.update()
    assert album.status().awaiting_words == 10


def test_updates_keep_words_current_whatever_the_history(album, samples, tmp_path, tasks):
    album.update(words=True)
    shutil.copy(samples / "brick" / "0.jpg", album.folder / "brick.jpg")
    (album.folder / "cat0.jpg").unlink()
    tasks.clear()
    album.update(resume=False)
    assert len(tasks) == 2
    assert stems(album.search(text="a brick wall"))[0] == "brick"
    fresh = Collection(album.folder, index=tmp_path / "fresh")
    fresh.update(words=True)
    assert scores(fresh.search(text="a cat")) == scores(album.search(text="a cat"))


def test_a_picture_from_outside_is_described_as_an_indexed_one(album):
    album.update(words=True)
    path = album.folder / "rocket1.jpg"
    outside = album.search(album.picture(path).pixels, method="nearest")
    assert scores(outside) == scores(album.search(path, method="nearest"))
    paths, vectors = album.vectors()
    products = np.sort(vectors @ vectors[paths.index(path)])[::-1]
    assert [hit.score for hit in outside] == pytest.approx(products, abs=1e-3)


def test_words_change_no_other_answer_and_can_be_turned_off(album, tmp_path):
    cat, exported = album.folder / "cat0.jpg", tmp_path / "categories.npz"
    for name in "cat", "rocket":
        album.label(name, sorted(album.folder.glob(f"{name}[01].jpg")))
    album.train(export=exported)

    def answers():
        return [
            album.classify(),
            album.classify(using=exported),
            album.search(category="cat"),
            album.search(cat, method="svm"),
            album.search(Region(cat, (20, 20, 120, 100))),
            album.locate(Region(cat, (20, 20, 160, 120))),
            album.duplicates(kind=["copy", "crop", "edit", "similar"]),
        ]

    before, plain = answers(), album.search(cat)
    album.update(words=True)
    assert answers() == before
    assert album.search(cat, by="model+handcrafted") == plain
    with pytest.raises(LookalikeError, match=r"Use --by color\+words"):
        album.search(text="a cat", by="color")
    assert stems(album.search(text="a cat", by="color+words"))[0].startswith("cat")
    rest = stems(album.search(category="rocket", text="a woman in a space suit"))[2:]
    assert min(rest.index(f"astronaut{n}") for n in range(3)) < rest.index("coffee0")
    album.update(words=False)
    assert album.search(cat) == plain
    with pytest.raises(LookalikeError, match="--words"):
        album.search(text="a cat")


def test_a_damaged_thumbnail_is_made_again(album):
    with closing(sqlite3.connect(album.status().index / "thumbnails.sqlite")) as db, db:
        db.execute("UPDATE thumbnails SET jpeg = x'ffd8ff00' WHERE rowid = 1")
    album.update(words=True)
    assert album.status().awaiting_words == 1
    album.update()
    assert album.status().awaiting_words == 0


def test_a_parent_takes_over_the_words_of_its_subfolder(folder, tasks):
    Collection(folder, model="none").update(words=True)
    tasks.clear()
    (parent := Collection(folder.parent)).update()
    assert stems(parent.search(text="espresso"))[0] == "coffee"
    assert not tasks


def test_faiss_finds_nearly_all_that_the_exact_scan_does(wang, monkeypatch):
    """The words are a fixed function of the model's embedding, since real ones take a minute."""
    index = Index(wang.status().index)
    corpus, random = Corpus(index), np.random.default_rng(0)
    embeddings = corpus.features(corpus.items).arrays[corpus.describer.ids[1]][:, :384]
    words = unit(embeddings @ random.normal(size=(384, 768)))
    with index.updating() as settings:
        index.remember(replace(settings, words=True))
        found = [description(WORDS_CARD, vector) for vector in words]
        record(index.catalog, list(zip(corpus.items.tolist(), found, strict=True)))

    def found_by_words():
        collection = Collection(wang.folder, index=index.folder)
        return [{h.path for h in collection.search(text=t, method="nearest", top=5)} for t in KINDS]

    exact = found_by_words()
    monkeypatch.setattr("lookalike.vectors.index.EXACT_FLOATS", 0)
    monkeypatch.setattr("lookalike.search.methods.RESCORED", 40)
    shared = [len(found & best) for found, best in zip(found_by_words(), exact, strict=True)]
    assert sum(shared) >= 0.85 * 5 * len(KINDS)
