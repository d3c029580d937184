"""Baselines for the features that rclip lacks: what one would write with the usual libraries.

Each starts from files that `prepare` has made, and imports only what it needs.

python -m benchmarks.usual NAME FOLDER
"""

import pickle
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

SHORTLIST, QUERIES = 50, 100


def prepare(kit: Path, paths: list[Path], vectors, labels: dict[Path, str], crop: Path) -> None:
    import numpy as np

    rows = [number for number, path in enumerate(paths) if path in labels]
    np.savez(
        kit / "kit.npz",
        paths=np.array(paths, str),
        vectors=vectors,
        colours=np.array([_histogram(path) for path in paths]),
        classes=np.array([path.parent.name for path in paths]),
        labelled=rows,
        crop=str(crop),
    )
    _sql(kit, "CREATE TABLE labels (path PRIMARY KEY, category)")
    for path, category in labels.items():
        _sql(kit, "INSERT INTO labels VALUES (?, ?)", str(path), category)
    train(kit)


def _load(kit: Path, *names: str) -> list:
    import numpy as np

    with np.load(kit / "kit.npz") as arrays:
        return [arrays[name] for name in names]


def _sql(kit: Path, statement: str, *values: str) -> list:
    with closing(sqlite3.connect(kit / "labels.sqlite")) as database, database:
        return database.execute(statement, values).fetchall()


def _histogram(path: Path | str):
    import cv2

    hsv = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2HSV_FULL)
    return cv2.calcHist([hsv], [0, 1, 2], None, [12, 3, 3], [0, 256] * 3).ravel() / hsv[..., 0].size


def read_labels(kit: Path) -> object:
    """A bare SQLite read"""
    return _sql(kit, "SELECT * FROM labels")


def write_label(kit: Path) -> object:
    """A bare SQLite write"""
    return _sql(kit, "REPLACE INTO labels VALUES ('a.jpg', 'a')")


def by_colour(kit: Path) -> object:
    """OpenCV histograms"""
    paths, colours = _load(kit, "paths", "colours")
    return paths[abs(colours - _histogram(paths[0])).sum(axis=1).argsort()[:20]]


def scan(kit: Path) -> object:
    """A NumPy scan of the roots alone"""
    paths, vectors = _load(kit, "paths", "vectors")
    return paths[(-vectors @ vectors[0]).argsort()[:20]]


def scan_each(kit: Path) -> object:
    """A NumPy scan, with no re-ranking"""
    paths, vectors = _load(kit, "paths", "vectors")
    return paths[(-vectors[:QUERIES] @ vectors.T).argsort()[:, :20]]


def clusters(kit: Path) -> object:
    """scikit-learn's HDBSCAN"""
    from sklearn.cluster import HDBSCAN
    from sklearn.decomposition import PCA

    return HDBSCAN(copy=True).fit_predict(PCA(50).fit_transform(*_load(kit, "vectors")))


def sample(kit: Path) -> object:
    """scikit-learn's k-means"""
    from sklearn.cluster import KMeans

    return KMeans(20).fit_transform(*_load(kit, "vectors")).argmin(axis=0)


def train(kit: Path) -> object:
    """scikit-learn's grid search"""
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    vectors, classes, rows = _load(kit, "vectors", "classes", "labelled")
    search = GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": [0.25, 0.5, 1, 2]})
    search.fit(vectors[rows], classes[rows])
    return (kit / "svm.pickle").write_bytes(pickle.dumps(search.best_estimator_))


def decide(kit: Path) -> object:
    """scikit-learn's SVC"""
    machine = pickle.loads((kit / "svm.pickle").read_bytes())
    return machine.decision_function(*_load(kit, "vectors"))


def evaluate(kit: Path) -> object:
    """scikit-learn's average precision"""
    from sklearn.metrics import average_precision_score

    vectors, classes = _load(kit, "vectors", "classes")
    return [
        average_precision_score(classes == name, vectors @ vector)
        for name, vector in zip(classes[:2000], vectors, strict=False)
    ]


def locate(kit: Path) -> object:
    """SIFT and RANSAC on a given shortlist of 50"""
    import cv2
    import numpy as np

    paths, crop = _load(kit, "paths", "crop")
    sift, matcher, inliers = cv2.SIFT.create(), cv2.BFMatcher(), {}
    points, descriptors = sift.detectAndCompute(cv2.imread(str(crop), 0), None)
    for path in paths[:SHORTLIST]:
        theirs, others = sift.detectAndCompute(cv2.imread(path, 0), None)
        matches = matcher.knnMatch(descriptors, others, 2) if len(theirs) > 1 else []
        good = [first for first, second in matches if first.distance < 0.8 * second.distance]
        if len(good) > 3:
            pairs = np.float32([(points[m.queryIdx].pt, theirs[m.trainIdx].pt) for m in good])
            inliers[path] = cv2.estimateAffinePartial2D(*pairs.swapaxes(0, 1).copy())[1].sum()
    return inliers


def phash(kit: Path) -> object:
    """pHash, which finds no crops"""
    return phash_pairs(*_load(kit, "paths"))


def phash_pairs(paths) -> list[tuple[int, int]]:
    """Within 10 bits, which is imagededup's default."""
    import imagehash
    import numpy as np
    from PIL import Image

    codes = np.array([int(str(imagehash.phash(Image.open(path))), 16) for path in paths], np.uint64)
    return [
        (row, other)
        for row, code in enumerate(codes)
        for other in np.flatnonzero(np.bitwise_count(codes[:row] ^ code) <= 10)
    ]


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
