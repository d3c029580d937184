"""From stored features to unit vectors whose dot product is the images' similarity."""

import numpy as np

from lookalike.arrays import Array, lengths, unit
from lookalike.descriptors.description import Features
from lookalike.search.blocks import Block, gather, per_column, spans

# The fixed prior counts as this many images, so that a tiny collection cannot distort the space.
PRIOR_IMAGES = 20
# Standardised values stop here, so that one odd descriptor cannot drown the others.
CLIP = 3
# Hand-made values matter by their size as well as their direction. A constant coordinate keeps
# the size once the vector has length one. Larger makes all scores crowd toward 1.
LIFT = 0.5


class Space:
    """Centres and scales each block on a sample of the collection, then joins them by weight."""

    def __init__(self, blocks: list[Block], sample: Features) -> None:
        self.blocks = blocks
        values = gather(sample, blocks)
        count = len(values) + PRIOR_IMAGES
        typical = per_column(blocks, [block.typical for block in blocks])
        spread = per_column(blocks, [block.spread for block in blocks])
        self._mean = (values.sum(axis=0) + PRIOR_IMAGES * typical) / count
        self._deviation = spread.copy()
        for block, columns in spans(blocks):
            # A histogram keeps its fixed scale, so that colour has little say among grey images.
            if not block.is_neural and not block.is_histogram:
                squares = np.square(values[:, columns] - self._mean[columns]).sum(axis=0)
                variance = (squares + PRIOR_IMAGES * block.spread**2) / count
                self._deviation[columns] = np.sqrt(np.maximum(variance, (block.spread / 10) ** 2))
        self._lift = not blocks[0].is_neural
        self.dimensions = values.shape[1] + self._lift

    def embed(self, features: Features) -> Array:
        values = gather(features, self.blocks)
        values -= self._mean
        total = sum(block.weight for block in self.blocks)
        for block, columns in spans(self.blocks):
            part = values[:, columns]
            if block.is_neural:
                part *= (block.weight / total) ** 0.5 / lengths(part).clip(1e-12)[:, None]
                continue
            part /= self._deviation[columns]
            if not block.is_histogram:
                part.clip(-CLIP, CLIP, out=part)
            part *= (block.weight / total / block.length) ** 0.5
        if self._lift:
            values = np.pad(values, ((0, 0), (0, 1)), constant_values=LIFT)
        values /= lengths(values).clip(1e-12)[:, None]
        return values

    def embed_text(self, embedding: Array) -> Array:
        """A text model's vector, as a direction in the block of the images' embeddings."""
        return np.pad(unit(embedding), (0, self.dimensions - len(embedding)))
