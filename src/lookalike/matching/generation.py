"""Telling from the pixels which of two versions of a picture was made from the other.

Each version is predicted from the other, and compared with it in JPEG's 8x8 cosine basis.
"""

import io
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from lookalike.arrays import Array, Pixels, best
from lookalike.images.miniatures import from_jpeg, orientations
from lookalike.images.picture import shrink, to_grey
from lookalike.matching import tones
from lookalike.matching.originals import UNSTATED_STEPS, Original
from lookalike.matching.resampling import Resampler, likely_orientations, oriented
from lookalike.matching.verdicts import SURE, Lineage

BLOCK, MACROBLOCK = 8, 16
# A square of this side is encoded again, to see whether that gives the other version.
WINDOW = 512
# So many blocks are predicted, and the most detailed compared. More are steadier, and slower.
SAMPLED_BLOCKS, KEPT_BLOCKS = 2000, 400
# What rounding to 8 bits may add to a coefficient.
ROUNDING_NOISE = 0.9
# A version has detail of its own from this novelty on, and surely more than the other if it has
# this many times as much. If both exceed the last value, they are two shots with their own noise.
NOVEL, FAR_MORE, INDEPENDENT = 0.06, 2.5, 0.4
# A version that keeps less than this share of the other's finest detail is blurred.
BLURRED = 0.4
# A drawing is flat nearly everywhere, so its detail shows only in this share of its blocks. It is
# no enlargement if the smaller version gives less than the second share of the detail there, and
# probably the original under the third.
EDGE_BLOCKS, ENLARGED_EDGES, OWN_EDGES = 0.01, 0.9, 0.3
# Rounding spreads a file's coefficients evenly, to 0.375 of a step at the upper quartile. Below
# this, the other version already lay on its steps, so it was made from this file.
ON_LATTICE, EVEN = 0.31, 0.33
# That counts only if the other's steps are under this share of its own; the second, if toned.
FAR_FINER = 0.75, 0.6
# A share of outliers below this is put down to noise; the second, if the sizes differ.
FEW, RESAMPLED_FEW = 0.0006, 0.022
# Sharpness is measured on this many pixels. More show slighter blur, and more sensor noise.
SHARPNESS_AREA = 1_500_000

BASIS = cv2.dct(np.eye(BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS).T
DCT = np.kron(BASIS, BASIS).T[:, 1:]
"""Shape ``(64, 63)``: from a block's pixels to its coefficients, without the mean."""
FREQUENCIES = np.maximum(*np.divmod(np.arange(1, BLOCK**2), BLOCK))
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Residual:
    """What is left of one version's coefficients when the other has predicted them."""

    novelty: float
    """The size of what the version's own quantisation cannot account for."""
    step: float | None
    """The mean quantisation step. The next two mean nothing without it, as for a PNG file."""
    outliers: float
    """The share of its coefficients that lie further from the prediction than rounding goes."""
    spread: float
    """The upper quartile of the residuals, in steps."""
    sharpness: float
    """The prediction's share of the version's fine detail."""
    edges: float
    """The prediction's amount of detail over the version's, in the version's sharpest blocks."""

    @property
    def is_sharper(self) -> bool:
        return self.sharpness < BLURRED and self.novelty > 2 * NOVEL

    @property
    def follows(self) -> bool:
        """Whether it looks like the prediction, rounded to its steps."""
        is_rounded = self.outliers < RESAMPLED_FEW and self.spread > 0.385
        return self.novelty < NOVEL and (self.step is None or is_rounded)


def trace(first: Original, second: Original, *, is_toned: bool) -> Lineage:
    """``is_toned`` says that their tones may differ."""
    content = [
        (o.frame_count * (not o.has_one_picture), o.has_alpha, not o.is_plain)
        for o in (first, second)
    ]
    found = Lineage(content=_sign(content[0] > content[1], content[1] > content[0]))
    if np.array_equal(first.pixels, second.pixels):
        # No lossy encoder reproduces its input, so a lossless twin was made from the lossy file.
        lossy, other = bool(first.steps[0]), bool(second.steps[0])
        tags = first.tags >= second.tags, second.tags >= first.tags
        return replace(found, generation=lossy - other, is_exact=True, has_tags=tags)
    may_be_resave = first.area == second.area and not is_toned
    if may_be_resave and (sign := _sign(_is_resaved(second, first), _is_resaved(first, second))):
        return replace(found, generation=SURE * sign)
    ours, theirs = residual(first, second, is_toned), residual(second, first, is_toned)
    if not ours or not theirs:
        return found
    ratio, floor = first.area / second.area, NOVEL * (1 + 2 * is_toned)
    detail = _detail(ours, theirs, ratio, floor) - _detail(theirs, ours, 1 / ratio, floor)
    generation = _sign(_is_earlier(ours, theirs, is_toned), _is_earlier(theirs, ours, is_toned))
    if ratio == 1 and detail * generation < 0:
        # Another decoder or a color profile adds noise to a later version, which looks like detail.
        earlier = ours if generation > 0 else theirs
        detail = 0 if earlier.spread < ON_LATTICE else -generation
    are_known = UNSTATED_STEPS not in (first.steps, second.steps)
    is_noisy = ratio == 1 and are_known and min(ours.novelty, theirs.novelty) > INDEPENDENT
    is_open = is_toned and abs(detail) < SURE
    shading, clipping = tones.compare(first.pixels, second.pixels) if is_open else (0, 0)
    found = replace(found, shading=shading, clipping=clipping)
    return replace(
        found, detail=detail, generation=generation, is_independent=is_noisy and not detail
    )


def _is_resaved(target: Original, source: Original) -> bool:
    """Whether saving the source with the target's JPEG settings gives exactly the target.

    Most programs encode with libjpeg, as Pillow does. A window of whole blocks is enough to tell.
    """
    wanted, settings = target.as_stored(target.pixels), target.jpeg_settings
    orientation = next(likely_orientations(source.pixels, wanted), None)
    if not settings or orientation is None or min(wanted.shape[:2]) < 4 * MACROBLOCK:
        return False
    top, left = (
        max(0, side - WINDOW) // (2 * MACROBLOCK) * MACROBLOCK for side in wanted.shape[:2]
    )
    window = np.s_[top : top + WINDOW, left : left + WINDOW]
    image = Image.fromarray(np.ascontiguousarray(orientations(source.pixels)[orientation][window]))
    image.convert("RGB" if "subsampling" in settings else "L").save(
        file := io.BytesIO(), "JPEG", **settings
    )
    inner = np.s_[MACROBLOCK:-MACROBLOCK, MACROBLOCK:-MACROBLOCK]
    return np.array_equal(from_jpeg(file.getvalue())[inner], wanted[window][inner])


def _sign(for_first: bool, for_second: bool) -> int:
    return int(for_first) - int(for_second)


def _detail(ours: Residual, theirs: Residual, area_ratio: float, floor: float) -> int:
    """`SURE` if our version surely has more real detail, 1 if it probably has, and otherwise 0."""
    if area_ratio < 1 and theirs.edges < ENLARGED_EDGES:
        return 0
    if area_ratio < 1 and theirs.novelty < NOVEL:
        # The other is an enlargement, or a soft original. Only the former follows from ours.
        return (theirs.follows and not ours.follows) * (SURE if ours.novelty > 2 * NOVEL else 1)
    if area_ratio > 1 and (theirs.is_sharper or ours.novelty < NOVEL):
        return 0
    if ours.novelty > floor + FAR_MORE * theirs.novelty:
        return SURE if area_ratio >= 1 else 1
    if area_ratio > 1:
        return int(theirs.novelty <= floor + FAR_MORE * ours.novelty or ours.edges < OWN_EDGES)
    return int(area_ratio < 1 and ours.is_sharper)


def _is_earlier(ours: Residual, theirs: Residual, is_toned: bool) -> bool:
    """JPEG rounds each coefficient of its input, so a file has no outliers against its source."""
    if ours.step is None:
        return theirs.step is not None and theirs.outliers < FEW and theirs.spread > ON_LATTICE
    if theirs.step is None:
        return ours.outliers > 10 * FEW or ours.spread < ON_LATTICE
    # Where the steps are nearly equal, either file lies close to those of the other.
    for coarse, fine in (ours, theirs), (theirs, ours):
        is_coarser = (fine.step or 0) < FAR_FINER[is_toned] * (coarse.step or 0)
        if is_coarser and coarse.spread < ON_LATTICE and coarse.outliers < 10 * FEW:
            return coarse is ours
    is_rounded = not is_toned or theirs.spread > EVEN
    return is_rounded and ours.outliers > FEW + 3 * theirs.outliers


def residual(target: Original, source: Original, is_toned: bool) -> Residual | None:
    wanted = np.ascontiguousarray(target.as_stored(target.pixels))
    orientation = next(likely_orientations(source.pixels, wanted), None)
    rows, columns = (side // BLOCK for side in wanted.shape[:2])
    if orientation is None or rows * columns < 16:
        return None
    turned = oriented(source.pixels, orientation)
    count = min(rows, 1 + SAMPLED_BLOCKS // columns)
    tops = (np.linspace(0, rows - 1, count).round().astype(int) * BLOCK).tolist()
    predicted = _blocks(Resampler.closest(turned, wanted).bands(turned, tops, BLOCK))
    actual = _blocks(np.concatenate([wanted[top : top + BLOCK] for top in tops]))
    edges = _edge_share(predicted, actual)
    both = np.concatenate([predicted, actual], axis=1).reshape(len(actual), -1)
    clipped = np.count_nonzero((both == 0) | (both == 255), axis=1)
    # Blocks without clipped samples come first, and among them those with some contrast.
    kept = np.lexsort((-(actual @ LUMA).std(axis=1).clip(max=15), clipped))
    kept = kept[: min(KEPT_BLOCKS, len(kept) // 3)]
    predicted, luma = predicted[kept].astype(np.float32), actual[kept] @ LUMA
    ours = luma @ DCT
    theirs = (_toned_like(predicted, luma) if is_toned else predicted @ LUMA) @ DCT
    fine, guessed = ours[:, FREQUENCIES >= 4], theirs[:, FREQUENCIES >= 4]
    usual = np.argsort(np.square(fine).sum(axis=1))[: len(fine) * 3 // 4]  # So no watermark.
    sharpness = float(((fine * guessed)[usual].sum() + 1) / (np.square(fine[usual]).sum() + 1))
    if is_toned:  # Vignettes and local adjustments change the contrast from block to block.
        theirs *= (((ours * theirs).sum(axis=1) + 1) / ((theirs**2).sum(axis=1) + 1))[:, None]
    if is_toned or turned.shape != wanted.shape:
        theirs *= (((ours * theirs).sum(axis=0) + 1) / ((theirs**2).sum(axis=0) + 1)).clip(0, 1.6)
    table = target.luma_table
    steps = np.full(BLOCK**2 - 1, target.steps[0]) if table is None else table.ravel()[1:]
    gaps = np.abs(ours - theirs)
    excess = np.square((gaps - steps / 2 - ROUNDING_NOISE).clip(0)).mean(axis=1)
    novelty = float(np.sort(excess)[: len(excess) * 3 // 4].mean() ** 0.5)
    is_coded = (np.maximum(np.abs(ours), np.abs(theirs)) > steps / 2) & (steps >= 2)
    if table is None or is_coded.sum() < 50:
        return Residual(novelty, None, 0, 0, sharpness, edges)
    is_outlier = is_coded & (gaps > steps / 2 + ROUNDING_NOISE)
    # Clipped colors and watermarks spoil whole blocks, so the worst are left out.
    counts = np.sort(is_outlier.sum(axis=1))
    outliers = counts[: round(len(counts) * (0.75 if is_toned else 0.95))].sum() / is_coded.sum()
    spread = np.quantile((gaps / steps)[is_coded], 0.75)
    return Residual(novelty, float(steps.mean()), float(outliers), float(spread), sharpness, edges)


def _edge_share(predicted: Array, actual: Array) -> float:
    ours, theirs = (blocks @ LUMA @ DCT[:, FREQUENCIES >= 3] for blocks in (actual, predicted))
    sharpest = best(np.square(ours).sum(axis=1), 1 + round(EDGE_BLOCKS * len(ours)))
    ours, theirs = ours[sharpest], theirs[sharpest]
    return float((np.square(theirs).sum() + 1) / (np.square(ours).sum() + 1)) ** 0.5


def _blocks(pixels: Pixels) -> Array:
    """Shape ``(blocks, 64, 3)``."""
    columns = pixels.shape[1] // BLOCK
    grid = pixels[:, : columns * BLOCK].reshape(-1, BLOCK, columns, BLOCK, 3)
    return grid.swapaxes(1, 2).reshape(-1, BLOCK**2, 3)


def _toned_like(blocks: Array, wanted: Array) -> Array:
    """The blocks' luma, under the curves and channel mix that bring it closest to ``wanted``."""
    levels = blocks.reshape(-1, 3).T.astype(np.float64) / 128 - 1
    squares = levels * levels
    terms = np.vstack([levels, squares, squares * levels, np.ones_like(levels[:1])]).T
    weights = np.linalg.solve(terms.T @ terms + 1e-3 * np.eye(10), terms.T @ wanted.ravel())
    return (terms @ weights).reshape(wanted.shape).astype(np.float32)


def sharpness(original: Original) -> float:
    """Fine detail over coarse detail, which neither exposure nor size changes."""
    grey = shrink(to_grey(original.pixels), SHARPNESS_AREA).astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), blur) for blur in (1, 2, 6))
    return float((fine - middle).std() / ((middle - coarse).std() + 0.1))
