import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto

from lookalike.arrays import unit
from lookalike.descriptors.models.graph import Graph
from lookalike.descriptors.models.merging import merge

GRID, WIDTH, COUNT = 6, 64, 11
TOTAL = 1 + GRID**2


def textbook(tokens, gain, attention):
    received, directions = attention.sum(axis=(0, 1)), unit(tokens * gain)
    colors = [(place // GRID + place % GRID) % 2 for place in range(GRID**2)]
    sources, targets = ([1 + n for n, c in enumerate(colors) if c == side] for side in (0, 1))

    def cost(source, target):
        distance = 1 - directions[source] @ directions[target]
        return distance / (received[source] ** -0.5 + received[target] ** -0.5)

    best = sorted((*min((cost(s, t), t) for t in targets), s) for s in sources)
    groups = {token: [token] for token in range(TOTAL)}
    for _, target, source in best[:COUNT]:
        groups[target] += groups.pop(source)
    lengths = np.linalg.norm(tokens, axis=1)
    return [unit(tokens[each].mean(axis=0)) * lengths[each].mean() for each in groups.values()]


def merged(tokens, gain, attention, part):
    graph = Graph(None, "", for_gpu=True)
    output = getattr(merge(graph, "input", GRID, COUNT, gain, attention), part)
    model = graph.serialize(TensorProto.FLOAT, [TOTAL, WIDTH], output)
    return onnxruntime.InferenceSession(model).run(None, {"input": tokens.astype("f4")})[0]


def test_each_image_of_a_batch_merges_as_in_the_textbook():
    dice = np.random.default_rng(0)
    tokens, gain = dice.normal(size=(3, TOTAL, WIDTH)), dice.uniform(0.5, 2, WIDTH)
    attention = dice.dirichlet(np.full(TOTAL, 0.1), (3, 1, TOTAL))
    expected = [textbook(t, gain, a) for t, a in zip(tokens, attention, strict=True)]
    np.testing.assert_allclose(merged(tokens, gain, attention, "tokens"), expected, atol=1e-4)


@pytest.mark.parametrize("value", [0, 1])
def test_among_equal_tokens_none_is_lost(value):
    tokens, attention = np.full((1, TOTAL, WIDTH), value), np.ones((1, 1, TOTAL, TOTAL)) / TOTAL
    (joins,) = merged(tokens, np.ones(WIDTH), attention, "joins")
    assert (joins.sum(axis=1) == 1).all()
    assert (joins.sum(axis=0) >= 1).all()
    assert joins[:, 0].tolist() == [1] + [0] * GRID**2
