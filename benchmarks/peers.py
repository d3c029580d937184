"""The program that Lookalike is timed beside."""

import os
import subprocess
from pathlib import Path

from benchmarks.harness import SHARED, WORK, command


def rclip(folder: Path, index: Path, query: Path, *options: str) -> float:
    """Seconds for one whole run. It has random weights, so only its speed means anything."""
    subprocess.run([SHARED / "peers" / "setup-rclip", WORK / "rclip"], check=True)
    index.mkdir(exist_ok=True)
    environment = {**os.environ, "INDEX": str(index)}
    return command(WORK / "rclip" / "run", *options, "-f", query, cwd=folder, env=environment)
