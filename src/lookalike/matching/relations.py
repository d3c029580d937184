"""How two pictures are related, judged from their aligned thumbnails."""

from dataclasses import replace

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.images.picture import resize
from lookalike.matching import alignment, borders
from lookalike.matching.affine import inverse, scale_of, tilt_of
from lookalike.matching.blocks import Blocks
from lookalike.matching.proposals import AlignmentImage
from lookalike.matching.verdicts import Relation

# Pictures are compared at up to this many pixels. More tell look-alikes apart, more slowly.
AREA = 50_000
# Alignment goes on if the pictures correlate this well, and their detail at this many pixels this
# well. Higher is faster, and loses small crops and heavy edits.
LEAST_CORRELATION, COARSE_AREA, LEAST_COARSE_AGREEMENT = 0.75, 2500, 0.5
# In two versions of a picture the median block agrees this well. From the second value on,
# aligning them any better is not worth the time.
AGREEMENT, EXACT = 0.9, 0.97
# Two shots of a plain object agree along its outline too. So versions must also agree in corners
# and texture: in this share of all blocks, or in this share of the blocks that have any.
# The last share is enough where the frame or the tones have changed too.
TEXTURED_SHARE, NEARLY_ALL, MANY = 0.11, 0.7, 0.35
# Agreeing texture in this share of the blocks is enough, whatever was done to the others.
AMPLE_SHARE = 0.3
# A picture lies within another if this share of it does. Shots are similar if they overlap by the
# second share, and their coarse detail agrees this well.
INSIDE, SIMILAR_OVERLAP, SIMILAR_AGREEMENT = 0.95, 0.7, 0.6
# Two pictures have the same frame if their areas differ by less than this share.
TRIMMED = 0.015
# A crop is tilted by at most this many degrees, and keeps the colors within this many levels.
MOST_TILT, COLOR_GAP = 0.35, 5
# A picture within a border counts as the more detailed if it is this many times as wide there.
OUTRESOLVED = 1.5
# If a part has most of the scene in this many times the pixels each way, the scene is a preview.
PREVIEW = 3


def relate(
    part: AlignmentImage, scene: AlignmentImage, start: Array, *, is_whole: bool
) -> Relation | None:
    """``start`` takes the part roughly onto the scene; exactly, perhaps, if ``is_whole``."""
    unmoved = None
    if is_whole and alignment.overlap(part, scene, start) and _may_be_aligned(part, scene, start):
        unmoved, agreement = _judge(part, scene, start, is_whole=True)
        if agreement > EXACT:
            return unmoved
    affine = start
    for area in alignment.REFINING_AREAS:
        found = alignment.refine(part, scene, affine, area)
        if not found or found[1] < LEAST_CORRELATION:
            return unmoved
        affine = found[0]
        if _coarse_agreement(part, scene, affine) < LEAST_COARSE_AGREEMENT:
            return unmoved
    moved = _judge(part, scene, affine, is_whole=False)[0]
    if not unmoved or not moved:
        return moved or unmoved
    is_better = moved.kind != "similar" and (moved.evidence or unmoved.kind == "similar")
    return replace(moved if is_better else unmoved, may_be_copy=unmoved.may_be_copy)


def _may_be_aligned(part: AlignmentImage, scene: AlignmentImage, affine: Array) -> bool:
    """A changed background outweighs all coarse detail, but leaves most pixels as they were."""
    if _coarse_agreement(part, scene, affine) > LEAST_COARSE_AGREEMENT:
        return True
    laid, seen, _ = alignment.overlay(part.grey, scene.grey, affine, scene.box, COARSE_AREA)
    is_detailed = np.abs(cv2.Laplacian(seen, cv2.CV_16S)) > 10
    return bool((is_detailed & (cv2.absdiff(laid, seen) < 3)).sum() > 0.3 * is_detailed.sum())


def _coarse_agreement(part: AlignmentImage, scene: AlignmentImage, affine: Array) -> float:
    if not (box := alignment.overlap(part, scene, affine)):
        return 0
    laid, seen, covered = alignment.overlay(part.grey, scene.grey, affine, box, COARSE_AREA)
    first, second = alignment.detail(laid), alignment.detail(seen)
    return alignment.agreement_of(first, second, covered)


def _judge(
    part: AlignmentImage, scene: AlignmentImage, affine: Array, *, is_whole: bool
) -> tuple[Relation | None, float]:
    if not (box := alignment.overlap(part, scene, affine)):
        return None, 0
    inside, cover = _share_on(part, scene, affine), _share_on(scene, part, inverse(affine))
    if cover > inside + TRIMMED and cover >= INSIDE:
        relation, agreement = _judge(scene, part, inverse(affine), is_whole=is_whole)
        return relation and relation.swapped(), agreement
    if max(inside, cover) < SIMILAR_OVERLAP:
        return None, 0
    laid, seen, covered = alignment.overlay(part.grey, scene.grey, affine, box, AREA)
    inner = cv2.erode(covered, np.ones((5, 5), np.uint8)).astype(np.float32)
    blocks = Blocks([alignment.detail(laid), alignment.detail(seen)], inner)
    agreement = blocks.median_agreement()
    colors = alignment.overlay(part.pixels, scene.pixels, affine, box, COARSE_AREA)[:2]
    gaps = cv2.absdiff(resize(colors[0], 8, 8), resize(colors[1], 8, 8))
    has_same_colors = bool(gaps.mean() <= COLOR_GAP and gaps.max() <= 5 * COLOR_GAP)
    may_be_copy = is_whole and agreement > AGREEMENT and bool(gaps.max() <= 2 * COLOR_GAP)
    # Two shots of one size and color, of which each shows something more: the camera has moved.
    has_moved = has_same_colors and max(inside, cover) < 0.99 and part.size == scene.size
    is_changed = cover < 0.9 or (not has_same_colors and agreement > 0.985)
    if has_moved or inside < INSIDE or not _is_version(blocks, agreement, is_changed):
        is_near = min(inside, cover) >= SIMILAR_OVERLAP and gaps.mean() <= 4 * COLOR_GAP
        is_similar = is_near and _coarse_agreement(part, scene, affine) > SIMILAR_AGREEMENT
        return Relation("similar", may_be_copy) if is_similar or may_be_copy else None, agreement
    if cover >= inside - TRIMMED:
        return _same_frame(blocks, colors, may_be_copy), agreement
    enlargement = scale_of(affine) * (scene.size[0] / scene.width) / (part.size[0] / part.width)
    # A part with more pixels than its place in the scene was not cut from there.
    if borders.is_border(scene, box, needs_step=enlargement > 0.97):
        return Relation("edit", False, "border", 0, enlargement > OUTRESOLVED), agreement
    if enlargement < 1 / PREVIEW and cover > 0.5:
        return Relation("edit", False, "pixels", 0), agreement
    is_crop = has_same_colors and tilt_of(affine) < MOST_TILT and cover < 0.97
    return Relation("crop" if is_crop else "edit", False, "whole", 1), agreement


def _share_on(part: AlignmentImage, scene: AlignmentImage, affine: Array) -> float:
    """The share of the part's area that lands on the scene."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    landed = (corners * part.box[2:] - 0.5) @ affine[:, :2].T + affine[:, 2]
    # The frame is widened a little, because OpenCV mishandles edges that coincide.
    frame = corners * np.add(scene.box[2:], 0.026) - 0.513
    ours, theirs = (cv2.convexHull(points.astype(np.float32)) for points in (landed, frame))
    return cv2.intersectConvexConvex(ours, theirs)[0] / cv2.contourArea(ours)


def _is_version(blocks: Blocks, agreement: float, is_changed: bool) -> bool:
    """Less texture will do if the frame or the tones have changed, as between shots they don't."""
    if agreement < 0.6:
        return False
    is_textured, agrees = blocks.textured()
    share = MANY if is_changed and agreement > EXACT else NEARLY_ALL
    is_nearly_all = agrees.sum() >= max(2, share * is_textured.sum())
    if agreement < AGREEMENT:
        return bool(agrees.mean() >= AMPLE_SHARE and is_nearly_all)
    return bool(agrees.mean() >= TEXTURED_SHARE or is_nearly_all)


def _same_frame(blocks: Blocks, colors: tuple[Pixels, ...], may_be_copy: bool) -> Relation:
    first, second = map(_colorfulness, colors)
    if max(first, second) > 3 * min(first, second) + 1:
        return Relation("edit", may_be_copy, "color", int(second > first))
    if (marked := blocks.marked()) is not None:
        return Relation("edit", may_be_copy, "mark", 1 - marked)
    return Relation("edit", may_be_copy)


def _colorfulness(pixels: Pixels) -> float:
    """The spread of the colors about their main axis, which is nil for grey and for sepia."""
    samples = pixels.reshape(-1, 3).astype(np.float32)
    return float(np.linalg.eigvalsh(np.cov(samples.T))[:2].clip(0).sum() ** 0.5)
