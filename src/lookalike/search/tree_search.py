"""The method ``quiptree``: a corpus's QUIP-tree, kept in ``derived/``, and its queries."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from blake3 import blake3

from lookalike.arrays import Array
from lookalike.descriptors.features import LEAVES, Features
from lookalike.descriptors.names import unserved
from lookalike.errors import LookalikeError
from lookalike.search.query import Query, Ranking
from lookalike.search.quiptree import NODES, Answer, QuipTree, Trees
from lookalike.store import derived
from lookalike.system import WINDOWS, replacing
from lookalike.vectors.corpus import Corpus, per_corpus
from lookalike.vectors.scaling import FeatureScaler
from lookalike.vectors.spaces import image_scaler, leaf_sample
from lookalike.vectors.windows import LEAF_WINDOWS, RECTANGLES, SQUARES, Windows, overlaps

# The trees take 40 KB an image with the default model, in memory and on the disk.
MOST_IMAGES = 100_000


@per_corpus
def _leaf_scaler(corpus: Corpus, by: str) -> FeatureScaler:
    selection = corpus.selection(by, leaves=True)
    return FeatureScaler.fit(
        selection, selection.gather(SQUARES.features(leaf_sample(corpus))), pooling=1
    )


def _trees(corpus: Corpus, by: str, features: Features, leaves: Features) -> Trees:
    """The leaves are scaled linearly, which keeps each parent the mean of its children."""
    wholes = image_scaler(corpus.whole, by).embed(features)
    if unserved(corpus.describer.descriptors, by, leaves=True):
        return Trees(wholes, np.zeros((len(wholes), len(NODES), 0), np.float32))
    scaler = _leaf_scaler(corpus.whole, by)
    scaled = scaler.transform(scaler.selection.gather(LEAF_WINDOWS.features(leaves)))
    nodes = NODES.pooling @ scaled.reshape(len(leaves), LEAVES, -1)
    return Trees(wholes, nodes)


@per_corpus
def build_tree(corpus: Corpus, by: str) -> QuipTree:
    if len(corpus) > MOST_IMAGES:
        raise LookalikeError(
            f"--method quiptree takes at most {MOST_IMAGES:,} images; use --method auto."
        )
    place = corpus.derived / "quiptree"
    version = f"{corpus.state} {by} {blake3(corpus.items.tobytes()).hexdigest(16)}"
    if not (tree := _load(place, version)):
        trees = _trees(corpus, by, corpus.features(corpus.items), corpus.leaves(corpus.items))
        _save(tree := QuipTree.build(trees), place, version)
    return tree


def _save(tree: QuipTree, place: Path, version: str) -> None:
    """The trees go in a file that can be mapped, since a query reads few of their nodes."""
    large, trees = place.with_suffix(".npy"), tree.trees
    with suppress(LookalikeError):
        with replacing(large) as scratch:
            np.save(scratch, np.hstack([trees.wholes, trees.nodes.reshape(len(trees.nodes), -1)]))
        rest = {"labels": tree.labels, "radii": tree.radii, **vars(tree.centres)}
        derived.save(place.with_suffix(".npz"), version, checksum=derived.checksum(large), **rest)


def _load(place: Path, version: str) -> QuipTree | None:
    names, large = ("checksum", "labels", "radii", "wholes", "nodes"), place.with_suffix(".npy")
    if not (saved := derived.load(place.with_suffix(".npz"), version, *names)):
        return None
    checksum, labels, radii, wholes, nodes = saved
    try:  # Windows cannot replace a file that is mapped.
        rows = np.asarray(np.load(large, None if WINDOWS else "r"))
    except OSError, ValueError, EOFError:
        return None
    if checksum != derived.checksum(large):
        return None
    width = wholes.shape[1]
    trees = Trees(rows[:, :width], rows[:, width:].reshape(len(rows), *nodes.shape[1:]))
    return QuipTree(trees, labels, Trees(wholes, nodes), radii)


def answer(query: Query, corpus: Corpus) -> tuple[Answer, Array | None]:
    """The tree's answer to a global, region or pattern query, and the boxes of its rows."""
    corpus.selection(query.by, leaves=query.wants_regions)
    tree, example = build_tree(corpus, query.by), query.like[0]
    # In a pattern query, a box's window stands in for every leaf, so that it becomes the root.
    is_root = query.pattern and example.box
    leaves = example.window[np.zeros((1, LEAVES), int)] if is_root else example.leaves()
    wanted = _trees(corpus, query.by, example.features, leaves)
    if query.pattern:
        found = tree.pattern_query(wanted, query.top)
        boxes = NODES.boxes(corpus.boxes(corpus.items[found.rows])).reshape(-1, len(NODES), 4)
        return found, boxes[np.arange(len(boxes)), found.nodes]
    if not example.box:
        return tree.global_query(wanted, query.top), None
    fit = overlaps(RECTANGLES.boxes(np.array([[0, 0, *example.size]])), example.box)
    window = Windows([RECTANGLES.cells[fit.argmax()]])
    found = tree.region_query(wanted, np.flatnonzero(window.pooling[0]), query.top)
    return found, window.boxes(corpus.boxes(corpus.items[found.rows]))


def rank_by_quiptree(query: Query, corpus: Corpus) -> Ranking:
    found, boxes = answer(query, corpus)
    return Ranking(corpus.items[found.rows], 1 / (1 + found.distances), boxes)
