"""Ranking without labels: mAP over the full ranking, with each query left out."""

import io
import random
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageEnhance

from benchmarks.harness import LABELLED, Figure, images, indexed
from lookalike.arrays import unit
from lookalike.descriptors.describer import Describer
from lookalike.evaluation.metrics import average_precision
from lookalike.images.decode import decode

# DINOv2-small in float32 by the usual recipe: resize to 256, centre crop 224, CLS token, cosine.
PEER = dict(zip(LABELLED, (0.935, 0.835, 0.752, 0.829, 0.507, 0.805), strict=True))


def run() -> Iterator[Figure]:
    results = {name: indexed(name).evaluate(method=["nearest", "auto"]) for name in LABELLED}
    for name, result in results.items():
        note = f"`nearest` {result['nearest'].map:.3f}; peer {PEER[name]}"
        yield Figure(
            f"mAP on {name}", result["auto"].map, at_least=round(PEER[name] - 0.01, 3), note=note
        )
    for method, target in ("auto", 0.84), ("nearest", 0.777):
        mean = np.mean([result[method].map for result in results.values()])
        yield Figure(f"Mean mAP, `{method}`", mean, at_least=target, note="peer 0.777")
    yield from outside_queries()
    yield from altered_copies()


def outside_queries() -> Iterator[Figure]:
    """All six sets together, less the files whose names end in 0, which are the queries."""
    collection = indexed(*LABELLED, exclude="*0.*")
    queries = random.Random(0).sample([p for p in images(*LABELLED) if p.stem.endswith("0")], 300)
    known = {entry.path.parent for entry in collection.entries()}
    scores = {}
    for method in ("nearest", "auto"):
        rankings = (
            (q, collection.search(q, method=method, top=10_000))
            for q in queries
            if q.parent in known
        )
        relevant = (np.array([hit.path.parent == q.parent for hit in hits]) for q, hits in rankings)
        scores[method] = np.mean([average_precision(each) for each in relevant])
    yield Figure(
        "mAP of outside queries on all sets mixed",
        scores["auto"],
        note=f"`nearest` {scores['nearest']:.3f}",
    )


def altered_copies() -> Iterator[Figure]:
    """How often an image comes first for an altered copy of it, beside cosine on the embedding."""
    collection, describer = indexed("wang", "caltech101"), Describer.of("dinov2-small")
    paths = images("wang", "caltech101")

    def embedding(source) -> np.ndarray:
        return unit(describer.models[0].embed([decode(source).pixels])[0, 0])

    embeddings = np.array([embedding(path) for path in paths])
    for name, alter in ALTERATIONS.items():
        dice, ours, plain = random.Random(0), [], []
        for path in dice.sample(paths, 300):
            copy = io.BytesIO()
            alter(Image.open(path).convert("RGB"), dice).save(copy, "JPEG", quality=80)
            ours.append(collection.search(copy.getvalue(), top=1)[0].path.samefile(path))
            plain.append(paths[np.argmax(embeddings @ embedding(copy.getvalue()))] == path)
        yield Figure(
            f"Source first for a {name} copy",
            np.mean(ours),
            at_least=np.mean(plain),
            note="target: plain cosine",
        )


def recoloured(image: Image.Image, dice: random.Random) -> Image.Image:
    hue, saturation, value = image.convert("HSV").split()
    shift = dice.randrange(256)
    image = Image.merge("HSV", (hue.point(lambda h: (h + shift) % 256), saturation, value))
    return ImageEnhance.Color(image.convert("RGB")).enhance(dice.choice([0, 0.5, 1, 1.5]))


def cropped(image: Image.Image, dice: random.Random) -> Image.Image:
    width, height = (round(side * dice.uniform(0.5, 0.9)) for side in image.size)
    x, y = dice.randint(0, image.width - width), dice.randint(0, image.height - height)
    return image.crop((x, y, x + width, y + height))


ALTERATIONS = {
    "resized": lambda image, dice: image.reduce(dice.choice([2, 3])),
    "recoloured": recoloured,
    "cropped": cropped,
}
