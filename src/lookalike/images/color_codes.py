"""Colour that is declared without a profile: by ITU-T H.273 codes, or by a gamma."""

import re
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, Pixels

PQ, HLG = 16, 18
REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408
# From linear light in BT.2020 (9) and Display P3 (12) to linear sRGB.
TO_SRGB = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}


@dataclass(frozen=True)
class ColorCodes:
    primaries: int = 1
    transfer: int = 13
    gamma: float = 0

    @classmethod
    def find(cls, header: bytes) -> ColorCodes | None:
        """The codes in a file's ``colr`` box, unless they amount to sRGB."""
        box = re.search(rb"(?s)colrnclx\0(.)\0(.)", header)
        return cls.unless_srgb(ord(box[1]), ord(box[2])) if box else None

    @classmethod
    def unless_srgb(cls, primaries: int, transfer: int) -> ColorCodes | None:
        return cls(primaries, transfer) if primaries in TO_SRGB or transfer in (PQ, HLG) else None

    def to_srgb(self, pixels: Pixels) -> Pixels:
        light = self._light(np.linspace(0, 1, 256)).astype(np.float32)[pixels]
        if self.primaries in TO_SRGB:
            light = (light @ np.array(TO_SRGB[self.primaries], np.float32).T).clip(0)
        if self.transfer in (PQ, HLG):  # Roll highlights off, where clipping would flatten them.
            light /= np.sqrt(1 + light.max(axis=2, keepdims=True) ** 2)
        levels = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        return (levels.clip(0, 1) * 255).round().astype(np.uint8)

    def _light(self, signal: Array) -> Array:
        """Linear light, where 1 is the white of paper."""
        if self.gamma:
            return signal ** (1 / self.gamma)
        if self.transfer == PQ:
            power = signal ** (32 / 2523)
            ratio = (power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)
            return ratio ** (8192 / 1305) * 10_000 / REFERENCE_WHITE_NITS
        if self.transfer == HLG:
            upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
            return np.where(signal < 0.5, signal**2 / 3, upper) ** 1.2 * 1000 / REFERENCE_WHITE_NITS
        return np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
