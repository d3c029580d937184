"""The table of built-in models."""

from dataclasses import dataclass, field, replace

DEFAULT_MODEL = "dinov2-small"
NO_MODEL = "none"
WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.model"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    architecture: str
    repository: str
    revision: str
    files: dict[str, str] = field(compare=False)
    """The publisher's files, with their SHA-256."""
    megabytes: int
    """Of those files together."""
    width: int
    side: int
    """The whole frame is squeezed to a square of this many pixels."""
    patch: int
    float_layers: str = "^$"
    """A pattern for the layers that lose too much in int8, mostly through a few huge inputs."""
    pools_early: bool = False
    """Run the last MLP on the leaves and not on every patch. It is faster, but a model with a few
    huge tokens loses the leaves that hold them."""
    merging: tuple[int, int] | None = None
    """After the attention of this layer, this many tokens merge into others. Earlier or more is
    faster, and ranks worse."""
    edition: int = 1
    """Raise it when a change moves the vectors further than int8 does, so that they never mix."""
    variant: str = ""
    """Tells apart two uses of the same files."""

    @property
    def version(self) -> str:
        return f"{self.name}{self.variant}-{self.edition}"


MODELS = {
    model.name: model
    for model in (
        Checkpoint(
            "dinov2-small",
            "dinov2",
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            {WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
            megabytes=88,
            width=384,
            side=168,
            patch=14,
            pools_early=True,
            merging=(6, 33),
        ),
        Checkpoint(
            "dinov2-base",
            "dinov2",
            "facebook/dinov2-base",
            "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
            {WEIGHTS: "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"},
            megabytes=346,
            width=768,
            side=224,
            patch=14,
            float_layers=r"\.(6|7|8|9|11)\.mlp\.fc2",
        ),
        Checkpoint(
            "siglip2-base",
            "siglip",
            "google/siglip2-base-patch16-224",
            "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
            {
                WEIGHTS: "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
                TOKENIZER: "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2",
            },
            megabytes=1505,
            width=768,
            side=224,
            patch=16,
            float_layers=r"patch_embedding|\.(0|1|4|5|6|9|10)\.mlp\.fc2|text.*fc2",
        ),
    )
}

# Time grows with the side's square. A smaller one ranks worse, and a larger one no better.
WORDS = replace(MODELS["siglip2-base"], side=160, float_layers="^$", variant="-160")
"""What ``--words`` adds beside an index's own model."""
