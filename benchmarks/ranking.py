"""Ranking without labels: mAP over the full ranking, with each query left out.

Each peer is scored by plain cosine, and with the centring and re-ranking that `auto` has.
"""

import io
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from benchmarks import held_out
from benchmarks.harness import DATA, LABELLED, Figure, images, indexed, with_words
from benchmarks.recipes import embeddings
from lookalike.arrays import unit
from lookalike.descriptors.describer import Describer
from lookalike.evaluation.metrics import average_precision
from lookalike.images.decode import decode
from lookalike.search.scorers import Reranking, Similarity

TARGETS = {"Default, re-ranked": 0.84, "Default, cosine": 0.777, "With words, re-ranked": 0.885}


def run() -> Iterator[Figure]:
    tuned = {name: every_way(DATA / name) for name in LABELLED}
    others = {each.name: every_way(each) for each in (held_out.clip_art(), held_out.fashion())}
    for way in tuned["wang"]:
        note = ", ".join(f"{name} {maps[way]:.3f}" for name, maps in (tuned | others).items())
        mean = np.mean([maps[way] for maps in tuned.values()])
        yield Figure(f"Mean mAP of six sets: {way}", mean, at_least=TARGETS.get(way), note=note)
    yield from outside_queries()
    yield from altered_copies()


def every_way(folder: Path) -> dict[str, float]:
    """The same queries, ranked and scored by the same code."""
    (paths, default), (_, fused) = indexed(folder).vectors(), with_words(folder).vectors()
    plain = {name: embeddings(name, paths) for name in ("DINOv2", "SigLIP 2")}
    centred = {name: unit(vectors - vectors.mean(axis=0)) for name, vectors in plain.items()}
    for each in plain, centred:
        each["Both peers joined"] = unit(np.hstack([*each.values()]))
    ours = {"Default": default, "With words": fused}
    classes = np.array([path.parent.name for path in paths])
    return {
        f"{name}, {way}": mean_average_precision(vectors, classes, scorer)
        for way, scorer, peers in (("cosine", Similarity, plain), ("re-ranked", Reranking, centred))
        for name, vectors in (ours | peers).items()
    }


def mean_average_precision(
    vectors: np.ndarray, classes: np.ndarray, scorer: type[Similarity]
) -> float:
    def precision(row: int) -> float:
        scores = scorer(vectors[[row]], vectors[:0], None).score(vectors)
        order = np.argsort(-scores, kind="stable")
        return average_precision(classes[order[order != row]] == classes[row])

    return float(np.mean([precision(row) for row in range(len(vectors))]))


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

    known = np.array([embedding(path) for path in paths])
    for name, alter in ALTERATIONS.items():
        dice, ours, plain = random.Random(0), [], []
        for path in dice.sample(paths, 300):
            copy = io.BytesIO()
            alter(Image.open(path).convert("RGB"), dice).save(copy, "JPEG", quality=80)
            ours.append(collection.search(copy.getvalue(), top=1)[0].path.samefile(path))
            plain.append(paths[np.argmax(known @ embedding(copy.getvalue()))] == path)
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
