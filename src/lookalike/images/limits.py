"""How large an image may be, and how many large ones are in memory at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from lookalike.errors import UnreadableImageError
from lookalike.machine import cache_folder

MAX_PIXELS = 256_000_000
TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
# Decodes above this size take turns across all workers. Lower saves memory and idles more cores.
SHARED_PIXELS = 32_000_000


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(f"at {width}x{height} it is {TOO_LARGE}")


@contextmanager
def room_for(width: int, height: int) -> Iterator[None]:
    """Wait until a decode of this size may run. A crash frees the turn too."""
    if width * height <= SHARED_PIXELS:
        yield
        return
    from filelock import FileLock

    with FileLock(cache_folder() / "large-image.lock"):
        yield
