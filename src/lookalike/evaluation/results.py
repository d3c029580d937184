"""What an evaluation finds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

FIGURES = (
    "map",
    "precision_at_20",
    "precision_at_50",
    "recall_at_50",
    "precision_at_50_with_query",
    "accuracy",
)


@dataclass(frozen=True)
class Result:
    """One method on one choice of descriptors. Figures are means over queries, then over splits."""

    map: float
    precision_at_20: float
    precision_at_50: float
    recall_at_50: float
    precision_at_50_with_query: float
    """The paper's own measure, in which the query is the first of its 50 results."""
    accuracy: float
    """How often the SVM, or else the first hit, gives the query's class."""
    spread: dict[str, float]
    """The standard deviation of each figure above, over splits."""
    queries: int
    splits: int
    seconds_per_query: float
    """For the best 50, on an index that is already loaded."""
    per_class: dict[str, dict[str, float]]
    confusion: list[list[int]]
    """Rows are true classes and columns given ones, both in the order of ``per_class``."""
    precision_by_recall: list[float]
    comparisons_saved: float | None = None
    ap_by_round: list[float] = field(default_factory=list)


class Evaluation(dict[str, Result]):
    """Results by method, or by ``method/descriptors`` when several descriptors are compared."""

    left_out: Sequence[str] = ()
    """Classes with too few different pictures to be split."""

    @property
    def method(self) -> str:
        """How the figures were measured, in a sentence."""
        first = next(iter(self.values()))
        splits = f" in {first.splits} held-out halves (± is their spread)" * (first.splits > 1)
        few = f" Classes left out, being mostly copies: {', '.join(self.left_out)}."
        return (
            f"{first.queries:,} queries from {len(first.per_class)} classes{splits}. "
            f"Each query is left out of its own results.{few * bool(self.left_out)}"
        )

    def summary(self) -> tuple[list[str], list[list[str]]]:
        """The headings and rows of the main table."""
        headings = {
            "map": "mAP",
            "precision_at_20": "P@20",
            "precision_at_50": "P@50",
            "recall_at_50": "R@50",
            "accuracy": "Accuracy",
        }
        rows = [
            [
                name,
                *(
                    f"{getattr(result, figure):.3f}"
                    + f" ±{result.spread[figure]:.3f}" * (result.splits > 1)
                    for figure in headings
                ),
                f"{result.seconds_per_query * 1000:.1f}",
                "" if result.comparisons_saved is None else f"{result.comparisons_saved:.0%}",
            ]
            for name, result in self.items()
        ]
        return ["Method", *headings.values(), "ms/query", "Comparisons saved"], rows

    def as_json(self) -> dict[str, dict[str, Any]]:
        return {name: asdict(result) for name, result in self.items()}
