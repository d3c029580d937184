import shutil

from PIL import Image

from lookalike import Collection


def test_kinds_dismissals_and_the_plan_match_python(serve, folder):
    (folder / "album").mkdir()
    shutil.copy(folder / "cat.jpg", folder / "album" / "kept.jpg")
    Image.open(folder / "coffee.jpg").reduce(2).save(folder / "small.jpg")
    collection = Collection(folder, model="none")
    collection.update()
    api = serve(collection)

    plan = api.get("/api/dedupe", params={"keep": "album"}).json()
    assert [(row["name"], row["keeper"]) for row in plan] == [
        ("cat.jpg", str(folder / "album" / "kept.jpg")),
        ("small.jpg", str(folder / "coffee.jpg")),
    ]
    (group,) = api.get("/api/duplicates", params={"kind": "copy"}).json()
    assert group["reason"] == collection.duplicates(kind="copy")[0].reason
    for undo in False, True:
        asked = {"images": [image["id"] for image in group["images"]], "undo": undo}
        assert api.post("/api/duplicates/distinct", json=asked).status_code == 204
        assert len(collection.duplicates(kind="copy")) == undo
    assert api.get("/api/duplicates", params={"kind": "twin"}).status_code == 422
