"""Small pictures, and indexing without the wait for a worker process."""

import io

import numpy as np
from PIL import Image, PngImagePlugin

from lookalike.indexing.local import LocalExecutor
from lookalike.indexing.work import perform

READ_ONLY = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'


def picture(seed, gain=1.0):
    cells = np.random.default_rng(seed).integers(20, 200, (6, 8, 3))
    return Image.fromarray(np.uint8(cells * gain)).resize((64, 48), Image.Resampling.BICUBIC)


def png(image, note=""):
    tags, data = PngImagePlugin.PngInfo(), io.BytesIO()
    tags.add_text("note", str(note))
    image.save(data, "PNG", pnginfo=tags)
    return data.getvalue()


def work_in_this_process(patch):
    patch.setattr(LocalExecutor, "run", lambda _, tasks: map(perform, tasks))
