"""Two ways of guessing where one picture lies on another.

Keypoints survive any angle and changes of tone, but need texture. Sliding a template is several
times cheaper and works on skies and tiny crops, but needs the colors unchanged.
"""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels, best, unit
from lookalike.images.box import Box
from lookalike.images.picture import fitted_size, resize, to_grey
from lookalike.matching.affine import chain, framing, inverse

MOST_KEYPOINTS = 1200
# A quarter of the usual threshold, so that skies and soft backgrounds yield some points too.
CONTRAST = 0.01
# A match counts if the next best is this much further away. RANSAC copes with wrong ones.
RATIO = 0.85
LEAST_INLIERS = 3

# The sliding template has this many pixels, and is tried at sizes this far apart, down to this
# share of the scene's area. Time grows with the first and falls with the other two.
TEMPLATE_AREA, SIZE_STEP, SMALLEST_SHARE = 170, 1.07, 0.025
# A position is proposed if the scene there explains this share of the template's variance.
LEAST_EXPLAINED = 0.6


class AlignmentImage:
    """A picture prepared for alignment. Its keypoints are found when first needed."""

    def __init__(self, pixels: Pixels, size: tuple[int, int] | None = None) -> None:
        self.pixels = np.ascontiguousarray(pixels)
        self.height, self.width = pixels.shape[:2]
        self.size = size or (self.width, self.height)
        """That of the original, if the pixels are reduced."""

    @cached_property
    def grey(self) -> Array:
        return to_grey(self.pixels)

    @cached_property
    def keypoints(self) -> tuple[Array, Array]:
        """Positions, and RootSIFT descriptors."""
        sift = cv2.SIFT.create(0, 3, CONTRAST, 10, 1.6, enable_precise_upscale=True)
        points, descriptors = sift.detectAndCompute(self.grey, None)
        if len(points) < LEAST_INLIERS:
            return np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32)
        # The largest points are kept, since they are the ones that a smaller copy still shows.
        kept = best(np.array([point.size for point in points]), MOST_KEYPOINTS)
        positions = np.array([point.pt for point in points], np.float32)
        return positions[kept], unit(np.sqrt(descriptors[kept]))

    def crop(self, box: Box) -> AlignmentImage:
        return AlignmentImage(self.pixels[box.y : box.y + box.height, box.x : box.x + box.width])

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)


# SIFT's descriptor is 4x4 cells of 8 directions. A mirror reverses the rows and the directions.
_MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8) % 8].ravel()


def by_keypoints(part: AlignmentImage, scene: AlignmentImage) -> Iterator[Array]:
    """Transforms that SIFT and RANSAC suggest, for the part as it is and for its mirror image."""
    (sources, descriptors), (targets, others) = part.keypoints, scene.keypoints
    if not len(sources) or not len(targets):
        return
    for side, columns in (1, slice(None)), (-1, _MIRRORED):
        similarity = descriptors[:, columns] @ others.T
        rows, nearest = np.arange(len(sources)), similarity.argmax(axis=1)
        first = similarity[rows, nearest]
        is_mutual = first >= similarity.max(axis=0)[nearest]
        similarity[rows, nearest] = -1
        good = is_mutual & (1 - first < RATIO**2 * (1 - similarity.max(axis=1)))
        if good.sum() >= LEAST_INLIERS:
            flip = np.array([side, 1], np.float32)
            affine, inliers = cv2.estimateAffinePartial2D(
                sources[good] * flip,
                targets[nearest[good]],
                ransacReprojThreshold=2.5,
                maxIters=1000,
            )
            if affine is not None and inliers.sum() >= LEAST_INLIERS:
                yield affine * [side, 1, 1]


def by_sliding(
    part: AlignmentImage, scene: AlignmentImage, turns: int, smallest: float = SMALLEST_SHARE
) -> Iterator[Array]:
    """The two best fits of the part, mirrored or not, after so many quarter turns."""
    width, height = fitted_size(part.width, part.height, TEMPLATE_AREA)
    if min(width, height) < 3:
        return
    template = resize(part.pixels, width, height).astype(np.float32)
    variance = template.var(axis=(0, 1)).sum() * width * height + 1e-3
    # Turning the pixels' own coordinates along with them tells where each one came from.
    tagged = np.dstack([template, *np.mgrid[:height, :width][::-1].astype(np.float32)])
    turned = np.rot90(tagged, turns)
    sides = [(side[..., :3].copy(), side[..., 3:]) for side in (turned, turned[:, ::-1])]
    fits = []
    for level in _pyramid(scene, turned.shape[1], turned.shape[0], smallest):
        for template, origins in sides:
            error, _, corner, _ = cv2.minMaxLoc(cv2.matchTemplate(level, template, cv2.TM_SQDIFF))
            fits.append((error, corner, level.shape, origins))
    for error, corner, (rows, columns, _), origins in sorted(fits, key=lambda fit: fit[0])[:2]:
        if 1 - error / variance >= LEAST_EXPLAINED:
            first = origins[0, 0]
            unturn = np.column_stack([origins[0, 1] - first, origins[1, 0] - first, first])
            yield chain(
                framing(part.box, width, height),
                inverse(unturn),
                np.column_stack([np.eye(2), corner]),
                inverse(framing(scene.box, columns, rows)),
            )


def _pyramid(scene: AlignmentImage, width: int, height: int, smallest: float) -> Iterator[Array]:
    """The scene at each size, from where a template of this size fills it upward."""
    scale = max(width / scene.width, height / scene.height)
    largest = min(1, (width * height / smallest / scene.box.area) ** 0.5)
    ample = min(1, 1.5 * largest)
    source = resize(scene.pixels, *scene.box.scaled(ample, ample)[2:]).astype(np.float32)
    while scale <= largest:
        yield resize(source, round(scene.width * scale), round(scene.height * scale))
        scale *= SIZE_STEP
