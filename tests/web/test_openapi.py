"""Schemathesis sends what the OpenAPI document allows, and what it does not."""

import os
import random
import subprocess
import sys

import pytest

from lookalike import Collection
from lookalike.categories.classifier import KERNELS
from lookalike.search.methods import METHODS
from lookalike.vectors.scaling import ASPECTS

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)
EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "10")


def test_no_request_gives_a_server_error_or_an_undocumented_reply(serve, folder, tmp_path):
    collection = Collection(folder, model="none")
    collection.update()
    first, second, third, _ = collection.entries()
    collection.label("0", [first, second], unlike=third)
    address = serve(collection).address

    # Updating comes last, since it may exclude every image.
    for choice in "--exclude-path", "--include-path":
        line = [sys.executable, "-X", "utf8", "-m", "schemathesis.cli"]
        line += ["run", f"{address.origin}/openapi.json"]
        line += ["--header", f"Authorization: Bearer {address.token}", choice, "/api/update"]
        line += ["--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", EXAMPLES]
        line += ["--seed", "1", "--generation-database", "none", "--suppress-health-check", "all"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        assert "passed" in done.stdout


@pytest.mark.parametrize("state", ["indexed", "empty", "never indexed"])
def test_no_mixture_of_real_images_and_options_gives_a_server_error(serve, folder, samples, state):
    """Schemathesis seldom guesses an id that exists, so it stops short of the library."""
    collection = Collection(folder, model="none")
    if state != "never indexed":
        collection.update(exclude="*" if state == "empty" else None)
    api, dice = serve(collection), random.Random(0)
    upload = api.post("/api/uploads", content=(samples / "cat/1.jpg").read_bytes()).json()["id"]

    ids = [image["id"] for image in api.get("/api/images?limit=4").json()] or [1]

    def example():
        box = [dice.choice([1, 2, 150, 2**31 - 1]) for _ in range(4)]
        return {"id": dice.choice([*ids, upload]), "box": dice.choice([None, None, box])}

    def examples():
        return [example() for _ in range(dice.randrange(3))]

    for _ in range(int(EXAMPLES) * 2):
        by, name = dice.choice(ASPECTS), dice.choice(["a", "b"])
        marks = {"images": examples(), "unlike": examples()}
        query = {**marks, "by": by, "category": dice.choice([None, None, name])}
        for path, body in {
            "search": {**query, "method": dice.choice([*METHODS]), "pattern": dice.random() < 0.3},
            "suggest": query,
            "locate": {"image": example()},
            "labels": {**marks, "category": name},
            "train": {"by": by, "kernel": dice.choice(list(KERNELS))},
            "evaluate": {"by": [by], "splits": 1},
            "labels/remove": {"category": name, "images": examples()},
        }.items():
            assert api.post(f"/api/{path}", json=body).status_code < 500, (path, body)
    for path in "status", "images", "folders", "duplicates", "vectors", "categories", "classify":
        assert api.get(f"/api/{path}").status_code < 500, path
