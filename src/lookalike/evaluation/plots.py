"""The plots of an evaluation, each drawn on axes that the caller supplies."""

import numpy as np
from matplotlib.axes import Axes

from lookalike.evaluation.metrics import RECALL_LEVELS
from lookalike.evaluation.results import Evaluation, Result

# Beyond this many classes their names no longer fit along an axis.
MOST_NAMES = 30


def precision_recall(axes: Axes, evaluation: Evaluation) -> None:
    for name, result in evaluation.items():
        axes.plot(RECALL_LEVELS, result.precision_by_recall, label=name)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))


def by_class(axes: Axes, evaluation: Evaluation, figure: str = "map") -> None:
    width = 0.8 / len(evaluation)
    for number, (name, result) in enumerate(evaluation.items()):
        values = [scores.get(figure, 0) for scores in result.per_class.values()]
        axes.bar(np.arange(len(values)) - 0.4 + (number + 0.5) * width, values, width, label=name)
    names = _tick_names(next(iter(evaluation.values())))
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", parse_math=False)
    axes.set(ylabel=figure.replace("map", "mAP").replace("_", " "), ylim=(0, 1.02))
    axes.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))


def confusion(axes: Axes, result: Result) -> None:
    counts, names = np.array(result.confusion), _tick_names(result)
    axes.imshow(counts, cmap="Blues")
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Class given", ylabel="True class")
    for row, column in np.argwhere(counts).tolist() if names else ():
        ink = "white" if counts[row, column] > counts.max() / 2 else "black"
        axes.text(
            column, row, str(counts[row, column]), ha="center", va="center", color=ink, size=7
        )


def feedback_rounds(axes: Axes, evaluation: Evaluation) -> None:
    for name, result in evaluation.items():
        if result.ap_by_round:
            axes.plot(result.ap_by_round, marker="o", label=name.replace("nearest", "Rocchio"))
            axes.set_xticks(range(len(result.ap_by_round)))
    axes.set(xlabel="Rounds of ten marks", ylabel="Average precision on images never shown")
    axes.legend(frameon=False)


def _tick_names(result: Result) -> list[str]:
    return list(result.per_class) if len(result.per_class) <= MOST_NAMES else []
