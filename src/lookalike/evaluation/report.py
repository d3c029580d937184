"""An evaluation as one self-contained page, and as CSV files."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from lookalike.errors import writing_to
from lookalike.evaluation import plots
from lookalike.evaluation.metrics import RECALL_LEVELS
from lookalike.evaluation.results import FIGURES, Evaluation
from lookalike.results import to_csv

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; display: block; overflow-x: auto; white-space: nowrap }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left }
figure { display: inline-block; margin: .5rem 0 } figcaption { text-align: center }
img { max-width: 100% }
"""


def write_report(evaluation: Evaluation, folder: Path) -> None:
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, rows in _tables(evaluation).items():
            if rows:
                (folder / f"{name}.csv").write_text(to_csv(rows, list(rows[0])), "utf-8")
        (folder / "report.html").write_text(_page(evaluation), "utf-8")


def _tables(evaluation: Evaluation) -> dict[str, list[dict[str, Any]]]:
    tables: dict[str, list[dict[str, Any]]] = {
        name: [] for name in ("summary", "classes", "curves", "confusion", "feedback")
    }
    for method, result in evaluation.items():
        new: dict[str, list[dict[str, Any]]] = {
            "summary": [
                {
                    name: getattr(result, name)
                    for name in (*FIGURES, "seconds_per_query", "comparisons_saved")
                }
                | {f"{name}_spread": spread for name, spread in result.spread.items()}
            ],
            "classes": [
                {"class": name, **scores} for name, scores in result.per_class.items() if scores
            ],
            "curves": [
                {"recall": round(recall, 2), "precision": precision}
                for recall, precision in zip(
                    RECALL_LEVELS.tolist(), result.precision_by_recall, strict=True
                )
            ],
            "confusion": [
                {"true": true, "given": given, "queries": count}
                for true, counts in zip(result.per_class, result.confusion, strict=True)
                for given, count in zip(result.per_class, counts, strict=True)
                if count
            ],
            "feedback": [
                {"round": n, "average_precision": ap} for n, ap in enumerate(result.ap_by_round)
            ],
        }
        for name, rows in new.items():
            tables[name] += [{"method": method, **row} for row in rows]
    return tables


def _page(evaluation: Evaluation) -> str:
    first = next(iter(evaluation.values()))
    classes = [
        [name, *(f"{r.per_class[name].get('map', float('nan')):.3f}" for r in evaluation.values())]
        for name in first.per_class
    ]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Lookalike evaluation</title>',
        f"<style>{STYLE}</style><h1>Lookalike evaluation</h1><p>{escape(evaluation.method)}</p>",
        _table(*evaluation.summary()),
        "<h2>Precision and recall</h2>",
        _plot("Precision at each level of recall", (9, 4), plots.precision_recall, evaluation),
    ]
    if any(result.ap_by_round for result in evaluation.values()):
        parts += ["<h2>Feedback</h2>", _plot("By round", (7, 4), plots.feedback_rounds, evaluation)]
    parts += [
        "<h2>Classes</h2>",
        _plot("mAP of each class", (10, 4), plots.by_class, evaluation),
        _table(["Class", *evaluation], classes),
        "<h2>Confusion</h2><p>The class given is the SVM's, or else that of the first hit.</p>",
        *(_plot(name, (5, 4.6), plots.confusion, result) for name, result in evaluation.items()),
    ]
    return "\n".join(parts)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', headings)}{''.join(line('td', row) for row in rows)}</table>"


def _plot(caption: str, size: tuple[float, float], draw: Callable[..., None], data: object) -> str:
    figure, image = Figure(size, layout="constrained"), io.BytesIO()
    draw(figure.subplots(), data)
    figure.savefig(image, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    text = escape(caption)
    return f'<figure><img alt="{text}" src="{source}"><figcaption>{text}</figcaption></figure>'
