"""Connected components, by union-find."""

from collections.abc import Hashable, Iterable


def components[T: Hashable](pairs: Iterable[tuple[T, T]]) -> list[list[T]]:
    """The sets of things that the pairs connect."""
    sets: dict[T, list[T]] = {}
    for pair in pairs:
        small, large = sorted((sets.setdefault(each, [each]) for each in pair), key=len)
        if small is not large:
            large += small
            sets.update(dict.fromkeys(small, large))
    return [members for each, members in sets.items() if each == members[0]]
