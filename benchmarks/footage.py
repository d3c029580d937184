"""Moving footage for the video benchmark: pans and zooms over photos, and the real clips."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.harness import DATA, generated, images
from lookalike.images.decode import decode

RATE, SECONDS = 30, 30
# A phone writes a keyframe every second. x264 by default writes one at a cut or after 250 frames.
ENCODERS = {
    "phone": {"preset": "veryfast", "crf": "21", "g": "30", "bf": "0", "sc_threshold": "0"},
    "export": {"preset": "veryfast", "crf": "23"},
}
GRAIN = 2


def shots(width: int, height: int, seed: int) -> Iterator[np.ndarray]:
    """Shots of 2 to 12 seconds, each a shaky pan and zoom over another photo, with sensor noise."""
    random = np.random.default_rng(seed)
    noise = random.normal(0, GRAIN, (height + 64, width, 1)).repeat(3, axis=2).astype(np.int8)
    for path in random.permutation(images("camera")):
        photo = decode(path, 4 * width * height).pixels
        rows, columns = photo.shape[:2]
        zooms = random.uniform(0.4, 0.75, 2) * min(columns / width, rows / height)
        corners = random.random((2, 2)) * ([columns, rows] - zooms[:, None] * [width, height])
        course = np.linspace(*np.column_stack([zooms, corners]), random.integers(2, 13) * RATE)
        course[:, 1:] += random.normal(0, 0.7, (len(course), 2)).cumsum(axis=0)
        for zoom, x, y in course:
            frame = cv2.warpAffine(
                photo,
                np.array([[zoom, 0, x], [0, zoom, y]]),
                (width, height),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REFLECT,
            )
            yield cv2.add(frame, noise[random.integers(64) :][:height], dtype=cv2.CV_8U)


def encode(frames: Iterator[np.ndarray], size: tuple[int, int], paths: dict[str, Path]) -> None:
    files = {name: av.open(path, "w") for name, path in paths.items()}
    for name, file in files.items():
        stream = file.add_stream("libx264", RATE, ENCODERS[name])
        stream.cctx.width, stream.cctx.height = size
    for pixels in frames:
        frame = av.VideoFrame.from_ndarray(pixels).reformat(format="yuv420p")
        for file in files.values():
            file.mux(file.streams[0].encode(frame))
    for file in files.values():
        file.mux(file.streams[0].encode())
        file.close()


def footage(height: int) -> dict[str, Path]:
    """For each encoder, a folder of two clips."""
    size = height * 16 // 9, height

    def make(folder: Path) -> None:
        for name in ENCODERS:
            (folder / name).mkdir()
        for number in range(2):
            frames = islice(shots(*size, seed=height + number), SECONDS * RATE)
            encode(frames, size, {name: folder / name / f"{number}.mp4" for name in ENCODERS})

    folder = generated(f"footage-{height}", make)
    return {name: folder / name for name in ENCODERS}


def real_clips() -> Path:
    return DATA / "videos"
