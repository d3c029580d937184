"""Videos: indexing beside ffmpeg and rclip, locating stills, and telling copies from edits."""

import subprocess
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import median
from time import perf_counter

import av
import cv2
import numpy as np

from benchmarks import held_out, recipes
from benchmarks.footage import footage, real_clips
from benchmarks.harness import (
    LOOKALIKE,
    Figure,
    command,
    generated,
    images,
    indexed,
    peak_megabytes,
    scratch,
)
from benchmarks.indexing import side_by_side
from benchmarks.peers import rclip
from lookalike import Collection
from lookalike.arrays import unit
from lookalike.images.miniatures import from_jpeg, to_jpeg

ROUNDS, STILLS, NEAR_SECONDS = 3, 12, 2
FFMPEG = ("ffmpeg", "-v", "error", "-nostdin")


def peer_seconds(folder: Path) -> float:
    with scratch() as work:
        (frames := work / "frames").mkdir()
        extracting = sum(
            command(*FFMPEG, "-i", clip, "-vf", "fps=1", frames / f"{clip.stem}-%04d.jpg")
            for clip in folder.iterdir()
        )
        return extracting + rclip(frames, work / "index", images("wang")[0])


def own_seconds(folder: Path) -> float:
    with scratch() as work:
        return command(*LOOKALIKE, "index", folder, "--index", work)


def looped_bunny(folder: Path) -> None:
    """One file of a minute, in which every frame depends on the one before it."""
    clip = real_clips() / "bunny.mp4"
    command(*FFMPEG, "-stream_loop", 11, "-i", clip, "-an", "-c", "copy", folder / "a.mp4")


def speed() -> Iterator[Figure]:
    folders = {f"{h}p, {name}": each for h in (720, 1080) for name, each in footage(h).items()}
    for name, folder in {**folders, "720p, bunny": generated("bunny", looped_bunny)}.items():
        sides = partial(peer_seconds, folder), partial(own_seconds, folder)
        yield side_by_side(f"Indexing {name}", 3, *sides, "ffmpeg and rclip", ROUNDS)


def memory() -> Iterator[Figure]:
    clip = footage(720)["phone"] / "0.mp4"
    for repeats in 1, 20, 240:
        with scratch() as work:
            (work / "videos").mkdir()
            looped = "-stream_loop", repeats - 1, "-i", clip, "-c", "copy"
            command(*FFMPEG, *looped, work / "videos" / "a.mp4")
            peak = peak_megabytes(*LOOKALIKE, "index", work / "videos", "--index", work / "index")
            yield Figure(f"Memory for {repeats} times one clip", peak, "MB")


def random_stills(clip: Path, random: np.random.Generator) -> Iterator[tuple[float, np.ndarray]]:
    """Only where something moves: a still of a static stretch has no one time."""
    with av.open(clip) as file:
        small = [f.to_ndarray(width=96, height=54, format="gray") for f in file.decode(video=0)]
        step = round(file.streams.video[0].average_rate * NEAR_SECONDS)
    moving = [
        number
        for number, frame in enumerate(small)
        if all(
            cv2.absdiff(frame, other).max() > 20
            for other in small[number + step :: 3] + small[: max(0, number - step) : 3]
        )
    ]
    chosen = set(random.permutation(moving)[:STILLS].tolist())
    with av.open(clip) as file:
        for number, frame in enumerate(file.decode(video=0)):
            if number in chosen:
                yield frame.time, frame.to_ndarray(format="rgb24")


def each_second(clips: list[Path]) -> tuple[list[tuple[Path, float]], np.ndarray]:
    """The peer's index: the embedding of a frame from each second."""
    moments, vectors = [], []
    for clip in clips:
        with av.open(clip) as file:
            for _, frames in groupby(file.decode(video=0), lambda frame: int(frame.time)):
                moments.append((clip, (frame := next(frames)).time))
                vectors.append(recipes.default_model(frame.to_ndarray(format="rgb24")))
    return moments, unit(np.array(vectors))


def stills(seed: int = 0) -> Iterator[Figure]:
    """Among wang's photos. Each still is a JPEG of the whole frame, and of its middle."""
    random = np.random.default_rng(seed)
    for name, folders in (
        ("real clips", [real_clips()]),
        ("pans", [footage(720)["export"], footage(1080)["phone"]]),
        ("held-out clips", [held_out.clips()]),
    ):
        collection, clips, rows, times = indexed("wang", *folders), images(*folders), [], []
        moments, vectors = each_second(clips)
        for clip, (time, pixels) in ((c, each) for c in clips for each in random_stills(c, random)):
            height, width = (side // 8 for side in pixels.shape[:2])
            for still in pixels, pixels[height:-height, width:-width]:
                query, start = to_jpeg(still, 80), perf_counter()
                ours = [hit.time for hit in collection.locate(query) if hit.path == clip.resolve()]
                times.append(perf_counter() - start)
                path, theirs = moments[np.argmax(vectors @ recipes.default_model(from_jpeg(query)))]
                answers = ours, [theirs] * (path == clip)
                rows.append([any(abs(t - time) <= NEAR_SECONDS for t in own) for own in answers])
        whole, part = np.reshape(rows, (-1, 2, 2)).mean(axis=0)
        note = f"peer {whole[1]:.3f}; of {len(rows) // 2}; the median takes {median(times):.2f} s"
        yield Figure(f"Stills of {name}", whole[0], at_least=0.95, note=note)
        yield Figure(f"Their middles, of {name}", part[0], note=f"peer {part[1]:.3f}")


ENCODINGS = {
    "crf23": ("-crf", 23),
    "crf28": ("-crf", 28),
    "half": ("-vf", "scale=trunc(iw/4)*2:-2"),
    "hevc": ("-c:v", "libx265", "-x265-params", "log-level=none"),
    "mpeg4": ("-c:v", "mpeg4", "-q:v", 5),
}
CHANGES = {
    "mark": ("-vf", "drawbox=iw*0.8:ih*0.85:iw/50:ih/50:yellow@0.6:fill"),
    "moment": ("-vf", "drawbox=iw/2:ih/2:iw/20:ih/20:red:fill:enable='eq(n,40)'"),
    "brighter": ("-vf", "lutyuv=y=val+14"),
    "trimmed": ("-ss", 1),
    "ended": ("-vf", "reverse,trim=start_frame=2,reverse,setpts=PTS-STARTPTS"),
}


def duplicates() -> Iterator[Figure]:
    """Five seconds of each clip, beside one version of it at a time."""
    clips = [*sorted(real_clips().iterdir()), footage(720)["phone"] / "1.mp4"]

    def make(folder: Path) -> None:
        for number, clip in enumerate(clips):
            for name, options in (ENCODINGS | CHANGES).items():
                (pair := folder / name / str(number)).mkdir(parents=True)
                source = pair / "a.mp4"
                command(*FFMPEG, "-i", clip, "-t", 5, "-c", "copy", source)
                line = *FFMPEG, "-i", source, "-preset", "veryfast", *options, pair / "b.mp4"
                subprocess.run([*map(str, line)], check=True)

    root, kinds = generated("video-versions", make), {}
    for pair in sorted(root.glob("*/*")):
        with scratch() as work:
            (collection := Collection(pair, index=work)).update()
            kinds[pair] = next((group.kind for group in collection.duplicates()), "none")
            assert all(spare.path.name == "b.mp4" for spare in collection.dedupe()), pair
    same, changed = (
        Counter(kind for pair, kind in kinds.items() if pair.parent.name in names)
        for names in (ENCODINGS, CHANGES)
    )
    share = 1 - same["none"] / same.total()
    yield Figure("Re-encodings found", share, at_least=0.95, note=str(dict(same)))
    yield Figure(
        "Changed videos called copies", changed["copy"], at_most=0, note=str(dict(changed))
    )


def run() -> Iterator[Figure]:
    for part in speed, memory, stills, duplicates:
        yield from part()
