"""Rectangles, in pixels of the upright original."""

from typing import NamedTuple

from lookalike.errors import UsageError


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def from_edges(cls, left: float, top: float, right: float, bottom: float) -> Box:
        x, y = round(left), round(top)
        return cls(x, y, max(1, round(right) - x), max(1, round(bottom) - y))

    @property
    def area(self) -> int:
        return self.width * self.height

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def scaled(self, across: float, down: float) -> Box:
        x, y, width, height = self
        return Box.from_edges(x * across, y * down, (x + width) * across, (y + height) * down)

    def widened(self, share: float) -> Box:
        """With this share of its width and height added on every side."""
        across, down = round(self.width * share), round(self.height * share)
        return Box(self.x - across, self.y - down, self.width + 2 * across, self.height + 2 * down)

    def intersection(self, other: Box) -> Box:
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(0, right - x), max(0, bottom - y))

    def iou(self, other: Box) -> float:
        """Area of the intersection over area of the union."""
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared)

    def inside(self, width: int, height: int) -> Box:
        """The part of this box that lies on an image; an error if there is none."""
        if self.width <= 0 or self.height <= 0:
            raise UsageError(f"The box {self} is empty: give X,Y,W,H with W and H above zero.")
        part = self.intersection(Box(0, 0, width, height))
        if not part.area:
            raise UsageError(f"The box {self} lies outside the {width}x{height} image.")
        return part
