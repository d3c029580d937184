"""Sketches: 16x16 grey miniatures, which tell cheaply whether two files may show one picture."""

import numpy as np

from lookalike.arrays import Array, Pixels, unit
from lookalike.images.picture import resize, to_grey

SIDE = 16
# Retouching leaves the edges of two sketches correlated above this; other photos rarely reach it.
SAME_PICTURE = 0.8


def sketch(pixels: Pixels) -> bytes:
    return resize(to_grey(pixels), SIDE, SIDE).tobytes()


def as_planes(sketches: bytes) -> Array:
    return np.frombuffer(sketches, np.uint8).reshape(-1, SIDE, SIDE)


def orientations(plane: Array) -> list[Array]:
    """The four quarter turns of an image, then those of its mirror image."""
    return [np.rot90(side, turns) for side in (plane, plane[:, ::-1]) for turns in range(4)]


def is_retouched(before: bytes, after: bytes, *, may_turn: bool) -> bool:
    """Whether two sketches show one picture, whatever was done to its tones."""
    first, second = as_planes(before + after)
    turned = orientations(second) if may_turn else [second]
    return before == after or any(_edges(first) @ _edges(t) > SAME_PICTURE for t in turned)


def _edges(plane: Array) -> Array:
    return unit(np.ravel(np.gradient(plane.astype(np.float32))))
