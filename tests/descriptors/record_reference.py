"""Record what transformers makes of fixed inputs, for test_network.py to compare with.

Run it in an environment with torch and transformers:

    python tests/descriptors/record_reference.py
"""

from pathlib import Path

import numpy as np

REFERENCE = Path(__file__).with_name("reference.npz")
WORDS = "A red bus, déjà vu"


def pattern(side):
    """Stripes and rings, from integers alone so that they are the same everywhere."""
    y, x = np.mgrid[:side, :side]
    return (np.dstack([x * 3 + y, (x * x + y * y) // 40, x * y // 25]) % 256).astype(np.uint8)


def record():
    import torch
    from transformers import AutoModel, AutoTokenizer

    def batch(side, mean, deviation):
        values = (pattern(side) / 255 - mean) / deviation
        return torch.tensor(values.transpose(2, 0, 1)[None], dtype=torch.float32)

    values = {}
    with torch.no_grad():
        for name, side in ("dinov2-small", 168), ("dinov2-base", 224):
            pixels = batch(side, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
            tokens = AutoModel.from_pretrained(f"facebook/{name}")(pixels).last_hidden_state[0]
            values[name] = tokens[0]
            cell = side // 14 // 4
            values[f"{name} leaves"] = tokens[1:].reshape(4, cell, 4, cell, -1).mean((1, 3))
        repository = "google/siglip2-base-patch16-224"
        model = AutoModel.from_pretrained(repository)
        values["siglip2-base"] = model.vision_model(batch(224, 0.5, 0.5)).pooler_output[0]
        ids = AutoTokenizer.from_pretrained(repository)(
            WORDS.lower(), padding="max_length", max_length=64, return_tensors="pt"
        ).input_ids
        values["words"] = model.text_model(ids).pooler_output[0]
    np.savez_compressed(REFERENCE, **{k: v.numpy().astype(np.float16) for k, v in values.items()})


if __name__ == "__main__":
    record()
