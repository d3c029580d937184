import shutil

import numpy as np
import pytest
from PIL import Image

from lookalike import Box, Collection, LookalikeError, Region
from lookalike.arrays import unit
from lookalike.descriptors.describer import Describer
from lookalike.errors import UsageError
from lookalike.progress import ignore
from lookalike.vectors import index
from lookalike.vectors.graph import nearest
from tests.systems.kit import allowed


def kinds(hits):
    return [hit.path.parent.name for hit in hits]


def made_of(pictures, folder, model="none"):
    folder.mkdir()
    for name, pixels in pictures.items():
        Image.fromarray(np.uint8(pixels)).save(folder / f"{name}.png")
    collection = Collection(folder, model=model)
    collection.update()
    return collection


def test_a_bus_finds_buses(wang):
    hits = wang.search(wang.folder / "buses/300.jpg", top=50)
    assert (hits[0].path.name, hits[0].score) == ("300.jpg", 1)
    assert kinds(hits) == ["buses"] * 50


@pytest.mark.parametrize("method", ["auto", "nearest", "svm", "quiptree"])
def test_every_method_keeps_the_contract(photos, method):
    photos.label(from_folders=True)
    query = photos.folder / "coins/2.jpg"
    for example in query, np.asarray(Image.open(query)):
        hits = photos.search(example, method=method, top=1000)
        assert hits[0].path == query
        assert len({hit.path for hit in hits}) == 96
        assert kinds(hits[:6]) == ["coins"] * 6
        scores = [hit.score for hit in hits]
        assert scores == sorted(scores, reverse=True)
    assert len(photos.search(query, method=method, top=1000, min_score=scores[9])) == sum(
        s >= scores[9] for s in scores
    )


def test_every_kind_of_example_gives_the_same_hits(photos):
    path = photos.folder / "rocket/1.jpg"
    expected = kinds(photos.search(path, top=8))
    for example in str(path), path.read_bytes(), Image.open(path), [path], photos.search(path)[0]:
        assert kinds(photos.search(example, top=8)) == expected


def test_an_indexed_query_is_not_described_again(photos, tmp_path, monkeypatch):
    copy = shutil.copy(photos.folder / "cat/0.jpg", tmp_path)
    monkeypatch.delattr(Describer, "features")
    assert photos.search(copy)[0].path == photos.folder / "cat/0.jpg"


def test_vectors_give_the_scores_of_nearest(photos):
    paths, vectors = photos.vectors()
    for hit in photos.search(paths[0], method="nearest"):
        assert vectors[paths.index(hit.path)] @ vectors[0] == pytest.approx(hit.score, abs=1e-3)


def test_each_aspect_does_what_it_says(tmp_path):
    y, x = np.mgrid[:128, :128]
    noise = np.random.default_rng(0).random((128, 128))
    textures = {"smooth": 0.75 + np.sin(x / 9) / 4, "grainy": 1 - noise * 0.5}
    shapes = {"tall": abs(x - 30) < 24, "wide": abs(y - 98) < 24}
    colours = {"red": (240, 40, 40), "green": (30, 150, 30)}
    pictures = {
        f"{c}-{s}-{t}": (shapes[s] * textures[t])[..., None] * colours[c]
        for c in colours
        for s in shapes
        for t in textures
    }
    collection = made_of(pictures, tmp_path / "shapes")
    for by, word in ("color", "red"), ("shape", "tall"), ("texture", "grainy"):
        hits = collection.search(collection.folder / "red-tall-grainy.png", by=by, top=4)
        assert all(word in hit.path.name for hit in hits), by
    with pytest.raises(UsageError, match="needs a model"):
        collection.search(collection.folder / "red-tall-grainy.png", by="subject")


@pytest.mark.parametrize("count", [0, 1, 2, 10])
def test_tiny_collections_of_similar_frames_rank_by_closeness(samples, tmp_path, count):
    scene = np.asarray(Image.open(samples / "coffee/0.jpg"))
    frames = {f"{n}": scene[:300, 30 * n : 30 * n + 300] for n in range(count)}
    collection = made_of(frames, tmp_path / "frames", "dinov2-small")
    order = [int(hit.path.stem) for hit in collection.search(scene[:300, 2:302])]
    assert order[:2] == [0, 1][:count]
    assert set(order[:4]) == set(range(min(4, count)))  # The next two all but tie.
    assert sorted(order) == list(range(count))
    assert len(collection.search(Region(scene, (0, 0, 99, 99)))) == count
    assert len(collection.search([scene, scene[:99]], unlike=scene[99:])) == count
    assert len(collection.search(scene, method="quiptree")) == count
    assert bool(collection.locate(scene[50:250, 50:250])) == bool(count)
    assert collection.duplicates() == []


def test_wrong_examples_push_their_kind_down(photos):
    like, unlike = photos.folder / "gravel/0.jpg", photos.folder / "grass/0.jpg"
    before, after = (photos.search(like, unlike=wrong, top=96) for wrong in ([], unlike))
    assert unlike not in [hit.path for hit in after]
    assert kinds(after).index("grass") > kinds(before).index("grass")
    assert min(hit.score for hit in after[:8]) > 0.5 > after[8].score
    asked = photos.suggest(like, unlike=unlike)
    assert len({hit.path for hit in asked} - {like, unlike}) == 10


def test_identical_files_are_asked_about_once(samples, tmp_path):
    for name in "photos/first", "photos/backup":
        for kind in "grass", "gravel":
            shutil.copytree(samples / kind, tmp_path / name / kind)
    (twice := Collection(tmp_path / "photos", model="none")).update()
    like, unlike = sorted(samples.glob("grass/[01].jpg")), samples / "gravel/0.jpg"
    assert len({hit.id for hit in twice.suggest(like, unlike=unlike)}) == 10
    twice.label("lawn", [tmp_path / f"photos/first/grass/{n}.jpg" for n in range(2)])
    drawn = [hit.id for hit in twice.spot_check("lawn")]
    assert len(drawn) == len(set(drawn)) == 14


def test_a_region_finds_its_like_with_a_box(samples, tmp_path):
    grass, cup = (Image.open(samples / f"{name}/0.jpg") for name in ("grass", "coffee"))
    pictures, places = {"none": np.asarray(grass)}, {"a": (0, 0), "b": (256, 256), "c": (128, 256)}
    for name, place in places.items():
        scene = grass.copy()
        scene.paste(cup.resize((256, 256)), place)
        pictures[name] = np.asarray(scene)
    collection = made_of(pictures, tmp_path / "lawns", "dinov2-small")
    hits = collection.search(Region(collection.folder / "a.png", (0, 0, 256, 256)))
    assert hits[-1].path.stem == "none"
    for hit in hits[:3]:
        assert hit.box.iou(Box(*places[hit.path.stem], 256, 256)) > 0.6


def test_tiles_find_a_detail_in_a_large_scan(samples, tmp_path):
    gravel, cat = (Image.open(samples / f"{name}/0.jpg") for name in ("gravel", "cat"))
    scan = np.tile(np.asarray(gravel), (3, 3, 1))
    scan[900:1028, 400:528] = detail = np.asarray(cat.resize((128, 128)))
    collection = made_of({"scan": scan}, tmp_path / "scans", "dinov2-small")
    collection.update(tile=256)
    assert collection.search(detail, pattern=True)[0].box.iou(Box(400, 900, 128, 128)) > 0.3


def test_the_best_box_among_many_tiles_does_not_depend_on_top(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "EXACT_FLOATS", 10_000)
    scan = np.asarray(Image.open(samples / "astronaut/0.jpg").resize((1100, 1100)))
    collection = made_of({"scan": scan, "other": np.zeros((9, 9))}, tmp_path / "scans")
    collection.update(tile=32)
    for x, y in (480, 240), (600, 360), (264, 720):
        example = Region(collection.folder / "scan.png", (x, y, 32, 32))
        boxes = {collection.search(example, pattern=True, top=top)[0].box for top in (1, 20)}
        assert [box.iou(Box(x, y, 32, 32)) > 0.3 for box in boxes] == [True]


@pytest.mark.parametrize(
    ("box", "problem"), [((0, 0, 0, 5), "empty"), ((900, 0, 5, 5), "outside"), ((1, 2), "A box is")]
)
def test_a_bad_box_gets_a_clear_error(photos, box, problem):
    for ask in photos.search, photos.locate:
        with pytest.raises(UsageError, match=problem):
            ask(Region(photos.folder / "cat/0.jpg", box))


def test_words_need_a_model_that_reads_them(photos):
    with pytest.raises(LookalikeError, match="--model siglip2-base"):
        photos.search(text="a cat")


def test_words_mix_with_pictures(folder):
    collection = Collection(folder, model="siglip2-base")
    collection.update()

    def best(**query):
        return [hit.path.stem for hit in collection.search(**query)]

    assert best(text="a cup of espresso")[0] == "coffee"
    assert set(best(text="space flight")[:2]) == {"rocket", "astronaut"}
    assert best(text="space flight", unlike=folder / "rocket.jpg")[0] == "astronaut"
    assert best(text="espresso", images=folder / "cat.jpg")[:2] == ["cat", "coffee"]
    assert (
        best(text="espresso", images=folder / "cat.jpg", unlike=folder / "rocket.jpg")[1]
        == "coffee"
    )


def test_a_notebook_shows_names_as_text(folder):
    (folder / "cat.jpg").rename(folder / allowed("<img onerror=x>.jpg"))
    collection = Collection(folder, model="none")
    collection.update()
    page = collection.search(folder / "rocket.jpg")._repr_html_()
    assert page.count("<img") == page.count("data:image/jpeg") == 4


def test_faiss_finds_what_a_scan_finds(wang, samples, monkeypatch):
    def results(collection):
        query, part = wang.folder / "horses/700.jpg", collection.within("beach")
        asked = (collection, query), (part, query), (collection, Region(query, (90, 60, 200, 130)))
        found = (where.search(example, method="nearest") for where, example in asked)
        return [{hit.path for hit in hits} for hits in found]

    def reopened():
        return Collection(wang.folder, index=wang.status().index)

    expected = results(wang)
    monkeypatch.setattr(index, "EXACT_FLOATS", 10_000)
    monkeypatch.setattr("lookalike.search.methods.RESCORED", 200)
    for found, exact in zip(results(reopened()), expected, strict=True):
        assert len(found & exact) >= 16
    (codes,) = wang.status().index.glob("derived/*/images-all.faiss")
    codes.write_bytes(codes.read_bytes()[:-5000] + bytes(5000))
    assert len(results(reopened())[0] & expected[0]) >= 16
    assert len(reopened().search(wang.folder / "horses/700.jpg", top=990)) == 990

    written = codes.stat().st_mtime_ns
    grown = reopened()
    grown.update(add=samples / "cat")
    assert kinds(grown.search(samples / "cat/0.jpg", top=8)) == ["cat"] * 8
    assert codes.stat().st_mtime_ns == written


@pytest.mark.parametrize("count", [50, 7000], ids=["exact", "by cells"])
def test_each_query_finds_the_vector_that_it_was_made_from(count):
    random = np.random.default_rng(0)
    base = unit(random.normal(size=(9000, 32)))
    sources = random.permutation(len(base))[:count]
    queries = unit(base[sources] + random.normal(0, 0.02, (count, 32)))
    scores, rows = nearest(queries, base, 3, ignore)
    assert np.mean(rows[np.arange(count), scores.argmax(axis=1)] == sources) > 0.99
