"""Clusters as users get them: files, the most typical first."""

from pathlib import Path

import numpy as np

from lookalike.analysis.image_set import ImageSet
from lookalike.analysis.partition import partition
from lookalike.arrays import Array, places_by_value, unit
from lookalike.errors import UsageError, require_count
from lookalike.images.files import printable
from lookalike.progress import OnProgress
from lookalike.results import MOST_CLUSTERS, Cluster
from lookalike.search.references import Image, Reference
from lookalike.vectors.corpus import Corpus, per_corpus

KEPT_ANSWERS = 8
# A sheet has a row of this many images for each cluster, or this many rows for one alone.
SHEET_COLUMNS, SHEET_ROWS = 8, 12


def find_clusters(
    corpus: Corpus, count: int | None, split: list[Image] | None, progress: OnProgress
) -> list[Cluster]:
    """Of the corpus, or of the images in ``split``, which then make two clusters or more."""
    check_count(count)
    items = None if split is None else np.unique(_items(split, corpus))
    answers, key = _answers(corpus), (count, None if items is None else items.tobytes())
    if (clusters := answers.get(key)) is None:
        images = ImageSet(corpus, progress)
        if items is not None:
            rows = images.rows_of(items)
            images = images.subset(rows[rows >= 0])
        clusters = _listed(images, partition(images, count, 1 if items is None else 2))
        for old in list(answers)[:-KEPT_ANSWERS]:
            answers.pop(old, None)
        answers[key] = clusters
    return [Cluster(list(cluster.entries)) for cluster in clusters]


def check_count(count: int | None) -> None:
    if count is not None:
        require_count("count", count)
        if count > MOST_CLUSTERS:
            raise UsageError(f"count must be at most {MOST_CLUSTERS:,}; split a cluster for more.")


@per_corpus
def _answers(_: Corpus) -> dict[object, list[Cluster]]:
    """The latest ones, since a page asks again for every screen of a cluster."""
    return {}


def _items(images: list[Image], corpus: Corpus) -> Array:
    items = []
    for image in map(Reference.to, images):
        if not corpus.whole.has(item := image.item(corpus)):
            name = printable(next(iter(image.paths), "one of these"))
            raise UsageError(f"Only images of the collection can be split, and {name} is none.")
        items.append(item)
    return np.array(items, int)


def _listed(images: ImageSet, groups: Array) -> list[Cluster]:
    means = unit(images.sums(images.centred, groups))

    def typicality(rows: Array) -> Array:
        return np.einsum("nd,nd->n", images.centred(rows), means[groups[rows]])

    order = np.argsort(-images.each("Ordering", typicality).round(5), kind="stable")
    files = images.entries(order)
    clusters = [
        Cluster([entry for place in places.tolist() for entry in files[place]])
        for places in places_by_value(groups[order]).values()
    ]
    return sorted(filter(len, clusters), key=lambda each: (-len(each), each.paths[0]))


def save_clusters_sheet(clusters: list[Cluster], corpus: Corpus, path: Path) -> None:
    """A row for each cluster that there is room for, from its most typical image to its least."""
    from lookalike.images.sheet import MOST_CELLS, Cell, save_sheet

    cells: list[Cell | None] = []
    for number, cluster in enumerate(clusters[: MOST_CELLS // SHEET_COLUMNS], 1):
        shown = cluster.spread(SHEET_COLUMNS * (SHEET_ROWS if len(clusters) == 1 else 1))
        captions = [f"Cluster {number}: " * (len(clusters) > 1) + f"{len(cluster):,} in all"]
        captions += [printable(entry.path.name) for entry in shown[1:]]
        cells += [(corpus.miniature(e), c, None) for e, c in zip(shown, captions, strict=True)]
        cells += [None] * (-len(shown) % SHEET_COLUMNS)
    save_sheet(cells, path, SHEET_COLUMNS)
