"""Making small videos from the sample photos."""

from fractions import Fraction

import av
import cv2
import numpy as np

from lookalike.images.decode import decode

RATE, SIZE = 10, (320, 180)


def pan(photo, seconds, size=SIZE, rate=RATE):
    """Frames that move diagonally across a photo."""
    pixels = cv2.resize(decode(photo).pixels, (2 * size[0], 2 * size[1]))
    corners = np.linspace(0, size, round(seconds * rate)).astype(int)
    return [pixels[y : y + size[1], x : x + size[0]].copy() for x, y in corners]


def held(photo, seconds, size=SIZE, rate=RATE):
    return [cv2.resize(decode(photo).pixels, size)] * round(seconds * rate)


def write(path, frames, *, rate=RATE, times=None, codec="libx264", tone=0, **settings):
    """``tone`` adds sound of that pitch. ``prepare(container, stream)`` may set anything else."""
    prepare = settings.pop("prepare", lambda *_: None)
    with av.open(str(path), "w", options=settings.pop("muxing", {})) as file:
        stream = file.add_stream(codec, rate, {name: str(v) for name, v in settings.items()})
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times:
            stream.cctx.time_base = Fraction(1, 1000)
        sound = tone and file.add_stream("aac", 16000, layout="mono")
        prepare(file, stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            if times:
                frame.pts, frame.time_base = round(times[number] * 1000), Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        if sound:
            wave = 0.3 * np.sin(np.arange(16000 * len(frames) // rate) * 2 * np.pi * tone / 16000)
            frame = av.AudioFrame.from_ndarray(np.float32([wave]), "flt", "mono")
            frame.rate, frame.pts = 16000, 0
            file.mux(sound.encode(frame) + sound.encode())
    return path


def read(path):
    with av.open(str(path)) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
