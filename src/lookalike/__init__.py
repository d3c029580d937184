"""Find images by what they look like."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Both are read once, when their library loads, so they are set before anything else is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from lookalike.collection import Collection
    from lookalike.descriptors.models import Model
    from lookalike.descriptors.models.onnx_file import OnnxFile
    from lookalike.errors import LookalikeError
    from lookalike.images.box import Box
    from lookalike.results import Hit
    from lookalike.search.references import Frame, Region

__version__ = "0.1.0"
__all__ = ["Box", "Collection", "Frame", "Hit", "LookalikeError", "Model", "OnnxFile", "Region"]

_HOMES = {
    "Box": "images.box",
    "Collection": "collection",
    "Hit": "results",
    "LookalikeError": "errors",
    "Frame": "search.references",
    "Model": "descriptors.models",
    "OnnxFile": "descriptors.models.onnx_file",
    "Region": "search.references",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a worker process loads only the part it runs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'lookalike' has no attribute {name!r}")
    return getattr(import_module(f"lookalike.{_HOMES[name]}"), name)
