"""Run all the benchmarks, or the named ones, and print a Markdown table.

python -m benchmarks [NAME]...
"""

import sys
from importlib import import_module

NAMES = (
    "indexing",
    "ranking",
    "svm",
    "categories",
    "feedback",
    "locate",
    "duplicates",
    "videos",
    "explore",
    "explore_speed",
    "regions",
    "models",
    "words",
    "mixing",
    "scale",
    "filters",
    "api",
    "features",
)


def main() -> int:
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"No benchmark is named {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
    missed = 0
    for name in sys.argv[1:] or NAMES:
        print(f"\n| {name} | Measured | Target | Beside |\n|---|---|---|---|")
        for figure in import_module(f"benchmarks.{name}").run():
            print(figure, flush=True)
            missed += not figure.is_met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
