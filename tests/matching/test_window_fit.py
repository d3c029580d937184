import numpy as np

from lookalike.images.decode import decode
from lookalike.images.miniatures import as_planes, orientations, tiny_image
from lookalike.matching.pairs import LEAST_FIT
from lookalike.matching.window_fit import fit_windows


def test_parts_fit_their_own_picture_and_few_others(samples):
    scenes = [decode(samples / name / "0.jpg").pixels for name in ("astronaut", "cat", "coffee")]
    random, own, others = np.random.default_rng(0), [], []
    for number in range(30):
        rows, columns, _ = scenes[number % 3].shape
        down, across = random.uniform(0.4, 0.9, 2)
        y, x = int(random.uniform(0, 1 - down) * rows), int(random.uniform(0, 1 - across) * columns)
        part = scenes[number % 3][y : y + int(down * rows), x : x + int(across * columns)]
        part = orientations(part)[number % 8].copy()
        planes = as_planes(tiny_image(part) * 3), as_planes(b"".join(map(tiny_image, scenes)))
        sizes = [np.array([p.shape[1::-1] for p in some]) for some in ([part] * 3, scenes)]
        fits = fit_windows(*planes, *sizes).scores.tolist()
        own.append(fits.pop(number % 3))
        others += fits
    assert min(own) > LEAST_FIT
    assert np.mean(np.array(others) > LEAST_FIT) < 0.2
