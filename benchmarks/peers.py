"""The program that Lookalike is timed beside. It has random weights, so only its speed counts."""

import os
import subprocess
from pathlib import Path

from benchmarks.harness import SHARED, WORK, command

WITHIN = """
import os, sys, timeit
from rclip.main import init_rclip
from rclip.utils.helpers import init_arg_parser

asked = init_arg_parser().parse_args(sys.argv[1:])
rclip = init_rclip(os.getcwd(), 8, no_indexing=True)[0]
search = lambda: rclip.search(asked.query, os.getcwd(), 20, asked.add, asked.subtract)
work = search if asked.no_indexing else lambda: rclip.ensure_index(os.getcwd())
print(min(timeit.repeat(work, number=1, repeat=3)))
"""


def rclip(folder: Path, index: Path, query: Path, *options: object) -> float:
    """Seconds for one whole run."""
    subprocess.run([SHARED / "peers" / "setup-rclip", WORK / "rclip"], check=True)
    index.mkdir(exist_ok=True)
    environment = {**os.environ, "INDEX": str(index)}
    return command(WORK / "rclip" / "run", *options, "-f", query, cwd=folder, env=environment)


def rclip_within(folder: Path, index: Path, query: Path, *options: object) -> float:
    """Seconds inside a running process: for the search with ``-n``, and otherwise the update."""
    offline = {"RCLIP_DATADIR": str(index), "HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}
    line = [WORK / "rclip" / "venv" / "bin" / "python", "-c", WITHIN, *map(str, options), query]
    environment = {**os.environ, **offline}
    done = subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True)
    return float(done.stdout.split()[-1])
