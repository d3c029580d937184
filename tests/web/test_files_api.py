import io
import os
import shutil
import sys
from contextlib import closing

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image, ImageDraw

from lookalike import Collection
from lookalike.web.app import create_app
from lookalike.web.served import Served
from tests import video_kit

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a desktop of the test's own")


def served(serve, folder):
    """A client, and the images by name."""
    (collection := Collection(folder, model="none")).update(workers=1)
    api = serve(collection)
    return api, {image["name"]: image for image in api.get("/api/images").json()}


def test_a_video_is_served_in_ranges_and_no_other_file_is(serve, folder):
    film = video_kit.write(folder / "film.mp4", video_kit.pan(folder / "cat.jpg", 1))
    api, images = served(serve, folder)
    address = f"/api/images/{images['film.mp4']['id']}/video"
    part = api.get(address, headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, film.read_bytes()[10:20])
    assert api.get(f"/api/images/{images['cat.jpg']['id']}/video").status_code == 404
    film.write_text("Something else, which was never indexed")
    assert api.get(address).status_code == 404


def test_an_overwritten_file_keeps_its_picture_until_an_update(serve, folder):
    api, images = served(serve, folder)
    address = f"/api/images/{images['cat.jpg']['id']}"
    assert api.get(f"{address}/state").json() == {"exists": True, "replaced_by": None}
    shutil.copy(folder / "rocket.jpg", folder / "cat.jpg")
    assert api.get(f"{address}/state").json()["replaced_by"] == images["rocket.jpg"]["id"]
    picture, thumbnail = (api.get(f"{address}/{form}").content for form in ("picture", "thumbnail"))
    picture, thumbnail = (np.int16(Image.open(io.BytesIO(each))) for each in (picture, thumbnail))
    assert np.abs(picture - thumbnail).mean() < 3
    (folder / "cat.jpg").unlink()
    assert api.get(f"{address}/state").json() == {"exists": False, "replaced_by": None}


@on_linux
def test_a_name_reaches_the_file_manager_as_one_argument(serve, folder, file_manager, monkeypatch):
    name = os.fsdecode(b"-$(touch ran); a,b 'c\" \xff")
    (folder / name).mkdir()
    path = (folder / "cat.jpg").rename(folder / name / "cat.jpg")
    api, images = served(serve, folder)
    address = f"/api/images/{images['cat.jpg']['id']}/reveal"
    (folder.parent / "bin/dbus-send").write_text("#!/bin/sh\nexit 1")
    assert api.post(address).status_code == 204
    assert file_manager() == [[str(path.parent)]]

    monkeypatch.setenv("SSH_CONNECTION", "a tunnel")
    assert not api.get("/api/status").json()["can_reveal"]
    assert api.post(address).status_code == 409


@on_linux
def test_another_machine_opens_no_window(plain, file_manager):
    with closing(Served(plain)) as here:
        app = create_app(here, token="secret", host="0.0.0.0")
        client = TestClient(app, "http://192.0.2.1", client=("192.0.2.2", 1))  # It has no socket.
        reply = client.post(f"/api/images/{plain.entries()[0].id}/reveal?token=secret")
    assert (reply.status_code, file_manager()) == (409, [])


@on_linux
def test_only_confirmed_spares_of_the_confirmed_keeper_are_trashed(serve, folder, trash):
    for name in "cat", "coffee", "rocket":
        shutil.copy(folder / f"{name}.jpg", folder / f"{name} again.jpg")
    api, images = served(serve, folder)
    asked = [
        ("cat again", "cat"),
        ("cat", "cat again"),  # A keeper.
        ("coffee again", "rocket"),
        ("astronaut", "cat"),
    ]
    spares = [
        {"file": images[f"{spare}.jpg"]["file"], "keeper": images[f"{keeper}.jpg"]["file"]}
        for spare, keeper in asked
    ]
    done = api.post("/api/dedupe", json={"spares": spares}).json()
    assert [each["name"] for each in done["spares"]] == trash() == ["cat again.jpg"]
    assert api.get("/api/status").json()["images"] == len(list(folder.iterdir())) == 6
    assert api.post("/api/dedupe", json={"spares": []}).status_code == 422


@pytest.mark.parametrize(
    ("change", "pink", "blue"),
    [
        (lambda image: image, False, False),
        (lambda image: image.reduce(2).rotate(90), False, False),
        (lambda image: ImageDraw.Draw(image).point((300, 300), "lime") or image, True, False),
        (lambda image: image.crop((100, 100, 400, 450)), False, True),
    ],
)
def test_differences_show_changes_and_missing_parts_alone(serve, folder, change, pink, blue):
    change(Image.open(folder / "astronaut.jpg")).save(folder / "other.png")
    api, images = served(serve, folder)
    first, other = (images[name]["id"] for name in ("astronaut.jpg", "other.png"))
    reply = api.get(f"/api/images/{first}/differences", params={"other": other})
    red, green, blues = np.int16(Image.open(io.BytesIO(reply.content))).T
    assert ((red > green + 60).any(), (blues > red + 60).any()) == (pink, blue)


def test_clusters_samples_audits_and_many_queries_are_the_librarys(api, photos, ids):
    def paths(rows):
        return [row["path"] if isinstance(row, dict) else str(row.path) for row in rows]

    clusters = photos.clusters()
    assert [e["paths"] for e in api.get("/api/clusters").json()] == list(map(paths, clusters))
    parts = api.get("/api/clusters", params={"split": clusters[0].entries[-1].id, "count": 2})
    expected = photos.clusters(split=clusters[0], count=2)
    assert [each["paths"] for each in parts.json()] == list(map(paths, expected))
    assert api.get("/api/clusters?split=1").status_code == 404
    assert paths(api.get("/api/sample?count=5").json()) == paths(photos.sample(5))
    findings = api.get("/api/audit?folder=cat").json()
    assert paths(findings) == paths(photos.within("cat").audit()) != []

    each = [{"id": ids[name]} for name in ("cat/0", "brick/0")]
    answers = api.post("/api/search/each", json={"each": each, "top": 3}).json()
    expected = photos.search(each=[photos.entry(example["id"]) for example in each], top=3)
    assert [paths(answer["hits"]) for answer in answers] == [paths(e.hits) for e in expected]
