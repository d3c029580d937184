"""Laying one picture over another, and judging whether they are then the same.

The pixels decide, so that a chance match of a few points is never an answer.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.box import Box
from lookalike.images.picture import resize, shrink
from lookalike.matching.affine import chain, footprint, framing, inverse, scale_of
from lookalike.matching.proposals import AlignmentImage

# Pictures are compared between these two blurs: above JPEG's noise, below changes of lighting.
FINE_BLUR, COARSE_BLUR = 0.9, 3.5
# Detail fainter than this many grey levels counts for little, so that flat areas never agree.
NOISE = 0.25
# A direction with less than this share of the other's detail is taken for noise.
FAINT_DIRECTION = 0.02
# A picture with less detail than this is judged by its gradients of color instead, at this size.
SMOOTH, SMOOTH_AREA = 1.0, 400
# Two decoders of one video round its colors differently, by up to this many levels throughout.
DECODER_BIAS = 1.5
LEAST_SIDE = 12
CERTAIN = 0.93
# Refining works on this many pixels: first few, which converges from further away, then more.
REFINING_AREAS = 1200, 8000
# Only a match that agrees this well after the first pass gets the second.
WORTH_REFINING = 0.3
# Refining may stretch one direction this much. More lets it bend other pictures into a match.
MOST_STRETCH = 1.1


@dataclass(frozen=True)
class Match:
    affine: Array
    agreement: float
    """The correlation of the two pictures' detail where they overlap."""
    box: Box
    """The overlap, in the scene's pixels."""
    part_inside: float
    """The share of the part that lies on the scene."""
    is_smooth: bool


def overlap(part: AlignmentImage, scene: AlignmentImage, affine: Array) -> Box | None:
    """Where the part lands on the scene. None if that is too little to tell anything."""
    scale = scale_of(affine)
    if not 1 / 40 < scale < 40:
        return None
    box = footprint(part.box, affine).intersection(scene.box)
    return box if min(box.width, box.height) / max(1, scale) >= LEAST_SIDE else None


def overlay(
    part: Array, scene: Array, affine: Array, box: Box, area: int | None = None
) -> tuple[Array, Array, Array]:
    """The scene's ``box`` as the part shows it and as the scene does, and where both do.

    All three have the coarser picture's scale, or less if that would exceed ``area`` pixels.
    """
    zoom = min(1, 1 / scale_of(affine), ((area or box.area) / box.area) ** 0.5)
    width, height = box.scaled(zoom, zoom)[2:]
    scale = zoom * scale_of(affine)
    seen = resize(scene[box.y : box.y + box.height, box.x : box.x + box.width], width, height)
    frame = Box(0, 0, *part.shape[1::-1])
    size = frame.scaled(min(1, scale), min(1, scale))[2:]
    small = resize(part, *size)
    warp = chain(inverse(framing(frame, *size)), affine, framing(box, width, height))
    laid = cv2.warpAffine(small, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(
        np.ones(small.shape[:2], np.uint8), warp, (width, height), flags=cv2.INTER_NEAREST
    )
    return laid, seen, covered


def detail(grey: Array) -> Array:
    """A difference of Gaussians."""
    plane = grey.astype(np.float32)
    return cv2.GaussianBlur(plane, (0, 0), FINE_BLUR) - cv2.GaussianBlur(plane, (0, 0), COARSE_BLUR)


def agreement_of(first: Array, second: Array, covered: Array | None = None) -> float:
    """Up to 1: the correlation of two planes of detail, or less if one direction disagrees.

    Any two pages of text correlate, through their lines. Only the same page agrees along them.
    """
    if covered is not None:
        first, second = first * covered, second * covered
    powers = [float(np.mean(plane * plane)) + NOISE**2 for plane in (first, second)]
    correlation = float(np.mean(first * second)) / (powers[0] * powers[1]) ** 0.5
    second = second * (powers[0] / powers[1]) ** 0.5
    slopes = [[np.diff(plane, axis=axis) for plane in (first, second)] for axis in (0, 1)]
    energies = [float(np.mean(a * a + b * b)) for a, b in slopes]
    floor = FAINT_DIRECTION * max(energies) + NOISE**2
    gaps = (
        np.mean(np.square(a - b)) / (e + floor) for (a, b), e in zip(slopes, energies, strict=True)
    )
    return min(correlation, 1 - float(max(gaps)))


def judge(part: AlignmentImage, scene: AlignmentImage, affine: Array) -> Match | None:
    if not (box := overlap(part, scene, affine)):
        return None
    laid, seen, covered = overlay(part.grey, scene.grey, affine, box)
    if not covered.any():
        return None
    fine = detail(laid)
    agreement = agreement_of(fine, detail(seen), covered)
    if is_smooth := bool(fine.std() < SMOOTH):
        agreement = max(agreement, _smooth_agreement(part, scene, affine, box))
    return Match(affine, agreement, box, box.area / footprint(part.box, affine).area, is_smooth)


def _smooth_agreement(
    part: AlignmentImage, scene: AlignmentImage, affine: Array, box: Box
) -> float:
    """Any two skies correlate, so here the colors must match, far within their spread."""
    laid, seen = (
        shrink(p.astype(np.float32), SMOOTH_AREA)
        for p in overlay(part.pixels, scene.pixels, affine, box)[:2]
    )
    bias = (laid - seen).mean(axis=(0, 1)).clip(-DECODER_BIAS, DECODER_BIAS)
    error = np.square(laid - seen - bias).mean() + NOISE**2
    return float(1 - np.sqrt(error / (laid.var(axis=(0, 1)).mean() + 1e-6)))


def refine(
    part: AlignmentImage, scene: AlignmentImage, affine: Array, area: int
) -> tuple[Array, float] | None:
    """A better transform nearby, and the correlation there, working on ``area`` pixels.

    Enhanced correlation coefficient maximisation (Evangelidis and Psarakis, 2008), which ignores
    brightness and contrast. None if it diverges, or would stretch the part.
    """
    if not (box := overlap(part, scene, affine)):
        return None
    laid, seen, covered = overlay(part.grey, scene.grey, affine, box, area)
    to_overlay = framing(box, *seen.shape[::-1])
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4
    try:
        correlation, shift = cv2.findTransformECC(
            seen, laid, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop, covered, 3
        )
    except cv2.error:
        return None
    affine = chain(affine, to_overlay, inverse(shift), inverse(to_overlay))
    stretches = np.linalg.svd(affine[:, :2], compute_uv=False)
    return (affine, correlation) if stretches[0] < MOST_STRETCH * stretches[1] else None


def _refined(part: AlignmentImage, scene: AlignmentImage, match: Match, area: int) -> Match:
    found = refine(part, scene, match.affine, area)
    better = found and judge(part, scene, found[0])
    return better if better and better.agreement > match.agreement else match


def align(part: AlignmentImage, scene: AlignmentImage, affines: Iterable[Array]) -> Match | None:
    """The best match from these starting points, however poor. A certain one ends the search."""
    found = None
    for affine in affines:
        if not (match := judge(part, scene, affine)):
            continue
        match = _refined(part, scene, match, REFINING_AREAS[0])
        if match.agreement > WORTH_REFINING:
            match = _refined(part, scene, match, REFINING_AREAS[1])
        if not found or match.agreement > found.agreement:
            found = match
        if found.agreement > CERTAIN:
            break
    return found
