"""Windows: the rectangles of leaves by which a view's regions are known."""

from itertools import combinations, product

import numpy as np

from lookalike.arrays import Array, unit
from lookalike.descriptors.features import GRID, LEAVES, Features
from lookalike.images.box import Box


class Windows:
    def __init__(self, cells: list[Box]) -> None:
        self.cells, self._cells = cells, np.array(cells)
        masks = np.zeros((len(cells), GRID, GRID), np.float32)
        for mask, (x, y, width, height) in zip(masks, cells, strict=True):
            mask[y : y + height, x : x + width] = 1 / (width * height)
        self.pooling = masks.reshape(-1, LEAVES)
        self.sizes = self._cells[:, 2] * self._cells[:, 3]

    def __len__(self) -> int:
        return len(self._cells)

    def features(self, leaves: Features) -> Features:
        """The mean of each window's leaves, one view's windows after another's."""
        pooled = {}
        for name, values in leaves.arrays.items():
            # Leaves in int8 are stored without their scale, so each is given length one.
            values = unit(values) if values.dtype == np.int8 else values.astype(np.float32)
            pooled[name] = (self.pooling @ values).reshape(-1, values.shape[2])
        return Features(pooled)

    def lengths(self, leaves: Array) -> Array:
        """The length of each window's mean, for leaves of shape ``(views, 16, values)``."""
        products = leaves @ leaves.swapaxes(1, 2)
        return np.sqrt(((self.pooling @ products) * self.pooling).sum(axis=2) + 1e-12)

    def most_varied(self, leaves: Array, count: int) -> Array:
        """Shape ``(views, count, values)``: the means of each view's most different windows.

        Farthest-point sampling by cosine, from the largest window on.
        """
        products = self.pooling @ (leaves @ leaves.swapaxes(1, 2)) @ self.pooling.T
        scales = (products.diagonal(axis1=1, axis2=2) + 1e-12) ** -0.5
        views, chosen = np.arange(len(leaves)), [np.full(len(leaves), self.sizes.argmax())]
        closest = np.full_like(scales, -1)
        while len(chosen) < count:
            last = views, chosen[-1]
            np.maximum(closest, products[last] * scales[last][:, None] * scales, out=closest)
            chosen.append(closest.argmin(axis=1))
        return self.pooling[np.stack(chosen, axis=1)] @ leaves

    def boxes(self, view_boxes: Array) -> Array:
        """Each window's box in its image, in the order of `features`."""
        origin, size = view_boxes[:, None, :2], view_boxes[:, None, 2:]
        start = origin + size * self._cells[:, :2] // GRID
        end = origin + size * (self._cells[:, :2] + self._cells[:, 2:]) // GRID
        return np.concatenate([start, np.maximum(end - start, 1)], axis=2).reshape(-1, 4)


def overlaps(boxes: Array, box: Box) -> Array:
    """`Box.iou` of many boxes with one."""
    start = np.maximum(boxes[:, :2], box[:2])
    end = np.minimum(boxes[:, :2] + boxes[:, 2:], np.add(box[:2], box[2:]))
    shared = (end - start).clip(0).prod(axis=1)
    return shared / (boxes[:, 2:].prod(axis=1) + box.area - shared)


_SPANS = list(combinations(range(GRID + 1), 2))
_CELLS = [Box(x, y, right - x, bottom - y) for (x, right), (y, bottom) in product(_SPANS, _SPANS)]
RECTANGLES = Windows(_CELLS)
"""All 100, among which a hit's box is chosen."""
SQUARES = Windows([cell for cell in _CELLS if cell.width == cell.height])
"""The 30 from which those that shortlist a view are chosen."""
LEAF_WINDOWS = Windows([Box(x, y, 1, 1) for y in range(GRID) for x in range(GRID)])
WHOLE = Windows([Box(0, 0, GRID, GRID)])
