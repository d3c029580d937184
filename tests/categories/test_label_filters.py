from PIL import Image


def test_labels_are_listed_by_filter_and_never_removed_by_one(folder, lookalike):
    Image.open(folder / "cat.jpg").save(folder / "kitten.png")
    lookalike("label", folder, "cat", folder / "cat.jpg", folder / "kitten.png", "--model", "none")
    listed = lookalike.json("labels", folder, "--type", "png")
    assert [label["path"] for label in listed] == [str(folder / "kitten.png")]
    refusal = lookalike("labels", folder, "--remove", "cat", "--type", "png", code=2)
    assert "no filters" in refusal.stderr
    assert len(lookalike.json("labels", folder)) == 2
