"""Pictures from outside the collection, kept in a private folder while the server runs."""

import secrets
import threading
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lookalike.errors import UnreadableImageError, writing_to
from lookalike.images.files import claims_to_be_image, suffix
from lookalike.images.picture import WORKING_AREA, PathWithDecoder, Picture
from lookalike.indexing.isolated import IsolatedDecoder

MAX_UPLOAD_BYTES = 100_000_000
# Beyond either of these the oldest go, and Back no longer leads to their searches.
KEPT_BYTES, KEPT_UPLOADS = 500_000_000, 100
UPLOAD_ID = "^u[0-9a-f]{16}$"


@dataclass(frozen=True)
class Upload:
    id: str
    path: Path
    size: int
    miniature: Picture
    decoder: IsolatedDecoder

    @property
    def source(self) -> PathWithDecoder:
        """The server's own process never decodes it."""
        return PathWithDecoder(self.path, self._decode)

    def _decode(self, area: int | None, frame: int | None, time: float | None) -> Picture:
        if (area, frame, time) == (WORKING_AREA, None, None):
            return self.miniature
        return self.decoder.decode(self.path, area, frame, time)


class Uploads:
    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="lookalike-", ignore_cleanup_errors=True)
        self._decoder, self._lock = IsolatedDecoder(), threading.Lock()
        self._kept: dict[str, Upload] = {}

    def add(self, data: bytes, name: str) -> Upload:
        """Only a known suffix of ``name`` is used, since that is how RAW files are told apart."""
        key = "u" + secrets.token_hex(8)
        path = Path(self._folder.name, f"{key}.{suffix(name)}" if claims_to_be_image(name) else key)
        with writing_to(path.parent):
            path.write_bytes(data)
        try:
            miniature = self._decoder.decode(path, WORKING_AREA)
        except UnreadableImageError as error:
            path.unlink()
            raise UnreadableImageError(
                f"Cannot use that picture: {error.__cause__}. Try another."
            ) from error
        with self._lock:
            upload = self._kept[key] = Upload(key, path, len(data), miniature, self._decoder)
            while self._is_full():
                self._kept.pop(next(iter(self._kept))).path.unlink(missing_ok=True)
        return upload

    def get(self, key: str) -> Upload | None:
        return self._kept.get(key)

    def close(self) -> None:
        self._decoder.close()
        self._folder.cleanup()

    def _is_full(self) -> bool:
        kept = self._kept.values()
        return len(kept) > KEPT_UPLOADS or sum(upload.size for upload in kept) > KEPT_BYTES
