import csv
import io
import json
import os
import shutil
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from lookalike import Collection, Region
from lookalike.images.files import printable
from lookalike.indexing import isolated
from lookalike.web import uploads
from tests.indexing.test_faults import FAULTY_DECODER
from tests.systems.kit import allowed


def examples(ids, *names):
    return [{"id": ids[name]} for name in names]


def assert_holds(reply, results):
    """The reply has the values that the command prints, in the same order."""
    expected = json.loads(json.dumps([result.as_json() for result in results]))
    assert expected
    assert [{name: row[name] for name in expected[0]} for row in reply.json()] == expected


def finished(api):
    while (status := api.get("/api/status").json())["indexing"]["running"]:
        time.sleep(0.05)
    return status


def test_searches_give_what_the_library_gives(api, photos, ids, samples):
    cat, coffee, box = samples / "cat/0.jpg", samples / "coffee/0.jpg", (100, 60, 200, 150)
    region = {"id": ids["cat/0"], "box": box}
    feedback = {"images": examples(ids, "cat/0"), "unlike": examples(ids, "coffee/0")}

    assert_holds(
        api.post("/api/search", json={**feedback, "by": "color", "top": 5}),
        photos.search(cat, unlike=coffee, by="color", top=5),
    )
    assert_holds(api.post("/api/suggest", json=feedback), photos.suggest(cat, unlike=coffee))
    assert_holds(
        api.post("/api/search", json={"images": [region]}), photos.search(Region(cat, box))
    )
    assert_holds(api.post("/api/locate", json={"image": region}), photos.locate(Region(cat, box)))
    assert_holds(
        api.get("/api/duplicates", params={"folder": "cat"}), photos.within("cat").duplicates()
    )


def test_vectors_come_as_an_archive_that_needs_no_pickle(api, photos):
    archive = np.load(io.BytesIO(api.get("/api/vectors").content), allow_pickle=False)
    paths, vectors = photos.vectors()
    assert archive["paths"].tolist() == [str(path) for path in paths]
    assert np.array_equal(archive["vectors"], vectors)


def test_a_spot_check_and_an_export_give_what_the_library_gives(api, photos, ids):
    api.post("/api/labels", json={"category": "cats", "images": examples(ids, "cat/0", "cat/1")})
    drawn = api.post("/api/spot-check", json={"category": "cats", "count": 20})
    assert_holds(drawn, photos.spot_check("cats"))
    assert len(api.get("/api/classify?category=cats&min_score=1").json()) == 2
    archive = zipfile.ZipFile(io.BytesIO(api.get("/api/labels/export?format=voc").content))
    files = {name: archive.read(name) for name in archive.namelist()}
    assert files == photos.export_labels(format="voc").files


def test_categories_are_taught_measured_renamed_and_removed(api, photos, ids):
    right, wrong = examples(ids, "cat/0", "cat/1", "cat/2"), examples(ids, "coffee/0", "brick/0")
    api.post("/api/labels", json={"category": "cats", "images": right, "unlike": wrong})
    assert_holds(api.get("/api/labels"), photos.labels())

    trained = api.post("/api/train", json={"kernel": "linear"}).json()
    assert [(each["category"], each["positives"]) for each in trained] == [("cats", 3)]
    assert api.get("/api/categories").json() == trained
    assert_holds(api.get("/api/classify?category=cats"), photos.classify(category="cats"))

    assert api.post("/api/labels/rename", json={"old": "cats", "new": "pets"}).status_code == 204
    api.post("/api/labels/remove", json={"category": "pets", "images": []})
    assert len(photos.labels("pets")) == 5
    api.post("/api/labels/remove", json={"category": "pets", "images": wrong})
    assert len(photos.labels("pets")) == 3
    api.post("/api/labels/remove", json={"category": "pets"})
    assert photos.labels() == []


def test_evaluation_gives_the_librarys_figures(api, photos):
    measured = api.post("/api/evaluate", json={"method": ["nearest"]}).json()
    assert measured["nearest"]["map"] == photos.evaluate(method="nearest")["nearest"].map


def test_descriptors_are_those_of_the_image_or_its_region(api):
    picture = Image.new("RGB", (200, 100), "red")
    picture.paste("blue", (100, 0, 200, 100))
    picture.save(file := io.BytesIO(), "PNG")
    address = f"/api/images/{api.post('/api/uploads', content=file.getvalue()).json()['id']}"

    whole = api.get(f"{address}/descriptors").json()
    part = api.get(f"{address}/descriptors?box=120,0,50,50").json()
    assert whole["color_average"] == pytest.approx([127.5, 0, 127.5], abs=1)
    assert np.argmax(whole["sobel_projections"][1]) in (7, 8)
    assert part["color_average"] == [0, 0, 255]


def test_an_upload_that_crashes_or_hangs_its_decoder_fails_alone(
    api, samples, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(FAULTY_DECODER)
    monkeypatch.syspath_prepend(tmp_path)
    data = (samples / "cat/0.jpg").read_bytes() + b"not indexed"
    good = {"id": api.post("/api/uploads", content=data).json()["id"], "box": [9, 9, 20, 20]}
    with monkeypatch.context() as patch:
        for ending, reason in (b"crash.jpg", "crashed"), (b"hang.jpg", "never finished"):
            refusal = api.post("/api/uploads", content=data + ending)
            assert (refusal.status_code, reason in refusal.text) == (422, True)
            patch.setattr(isolated, "PATIENCE_SECONDS", 2)
    monkeypatch.delattr("lookalike.images.decode.ImageFile")  # The server decodes nothing itself.
    assert api.post("/api/search", json={"images": [good]}).json()
    assert api.get(f"/api/images/{good['id']}/pixels").status_code == 200


def test_the_oldest_uploads_make_way_and_say_so(api, samples, monkeypatch):
    monkeypatch.setattr(uploads, "KEPT_UPLOADS", 1)
    data = (samples / "cat/0.jpg").read_bytes()
    old, new = (api.post("/api/uploads", content=data).json()["id"] for _ in range(2))
    assert api.post("/api/search", json={"images": [{"id": new}]}).status_code == 200
    refusal = api.post("/api/search", json={"images": [{"id": old}]})
    assert (refusal.status_code, "Upload it again" in refusal.text) == (404, True)


@pytest.mark.parametrize(
    ("body", "status", "advice"),
    [
        ('{"images": [{"id": 99999}]}', 404, "Choose another"),
        ('{"images": [{"id": ID, "box": [9000, 0, 5, 5]}]}', 422, "outside"),
        ('{"images": [{"id": ID}], "by": "smell"}', 422, "texture"),
        ('{"images": [{"id": ID}], "top": 10001}', 422, "10000"),
        ('{"images": [{"id": ID}], "min_score": NaN}', 422, "finite"),
        ('{"images": [{"id": ID}], "unlik": []}', 422, "unlik"),
        ('{"images": [{"id": ID}], "folder": "\\udcff"}', 422, "folder"),
        ('{"category": "cats"}', 409, "no labels yet"),
        ('{"text": "a cat"}', 409, "siglip2-base"),
    ],
)
def test_a_bad_search_is_explained(serve, awkward, body, status, advice):
    body = body.replace("ID", str(awkward.entries()[0].id))
    reply = serve(awkward).post(
        "/api/search", content=body, headers={"Content-Type": "application/json"}
    )
    assert reply.status_code == status
    assert advice in reply.json()["detail"]


def test_any_file_name_survives_json_and_exports(serve, awkward):
    api, paths = serve(awkward), [str(entry.path) for entry in awkward.entries()]

    def exported(form):
        return os.fsdecode(api.get("/api/images", params={"format": form}).content)

    images = api.get("/api/images").json()
    assert [image["path"] for image in images] == paths
    odd = {printable(allowed(name)) for name in ("caf\udce9.jpg", "line\nbreak.jpg")}
    assert odd < {image["name"] for image in images}
    assert [row["path"] for row in csv.DictReader(io.StringIO(exported("csv")))] == paths
    assert exported("paths").splitlines() == [path.replace("\n", "\\n") for path in paths]
    for image in images:
        hits = api.post("/api/search", json={"images": [{"id": image["id"]}]}).json()
        assert hits[0]["id"] == image["id"]
        assert api.get(f"/api/images/{image['id']}").json()["width"] == image["width"]
        assert Image.open(io.BytesIO(api.get(f"/api/images/{image['id']}/picture").content)).width


def test_a_folder_of_any_name_is_a_filter(serve, awkward):
    api = serve(awkward)
    own, _ = api.get("/api/folders").json()
    [odd] = api.get("/api/folders", params={"folder": own["key"]}).json()
    inside = api.get("/api/images", params={"folder": odd["key"]}).json()
    cafe = printable(allowed("caf\udce9"))
    assert (odd["name"], [image["name"] for image in inside]) == (f"{cafe} %41", [f"{cafe}.jpg"])


def test_a_category_name_is_no_formula_in_a_spreadsheet(api, ids):
    api.post("/api/labels", json={"category": "=1+1", "images": examples(ids, "cat/0")})
    [row] = csv.DictReader(io.StringIO(api.get("/api/labels?format=csv").text))
    assert row["category"] == "'=1+1"


def test_no_label_is_lost_while_indexing_runs(serve, folder, samples):
    collection = Collection(folder)
    collection.update()
    known = [{"id": entry.id} for entry in collection.entries()]
    shutil.copytree(samples / "brick", folder / "new")
    api = serve(collection, update=True)

    def mark(client):
        saved = []
        while not saved or api.get("/api/status").json()["indexing"]["running"]:
            saved.append(f"{client}-{len(saved)}")
            api.post("/api/search", json={"images": known[:1]}).raise_for_status()
            api.post(
                "/api/labels", json={"category": saved[-1], "images": known[:1]}
            ).raise_for_status()
        return saved

    with ThreadPoolExecutor(4) as clients:
        saved = [name for names in clients.map(mark, range(4)) for name in names]
    assert finished(api)["indexing"]["report"]["added"] == 8
    assert sorted(label.category for label in collection.labels()) == sorted(saved)


def test_an_update_that_fails_says_why_and_can_be_tried_again(serve, folder):
    api = serve(Collection(folder, model="none"))
    api.post("/api/update", json={"tile": 5})
    assert "at least 32" in finished(api)["indexing"]["error"]
    api.post("/api/update", json={})
    status = finished(api)
    assert (status["images"], status["indexing"]["error"]) == (4, None)


def test_filters_apply_to_queries_and_bodies(api, photos, ids):
    large = {str(entry.path) for entry in photos.entries() if min(entry.width, entry.height) >= 400}
    assert 0 < len(large) < len(ids)
    assert {image["path"] for image in api.get("/api/images?min_size=400").json()} == large
    body = {"images": [{"id": ids["cat/0"]}], "top": 999, "min_size": 400}
    assert {hit["path"] for hit in api.post("/api/search", json=body).json()} == large
    assert api.get("/api/images?after=soon").status_code == 422
