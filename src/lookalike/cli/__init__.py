"""The command line. It parses, calls the library and prints."""

import io
import os
import sys
import warnings


def main() -> None:
    # Otherwise idle BLAS threads spin for a tenth of a second, on cores that the workers need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    warnings.filterwarnings("ignore", module="PIL")  # Remarks on metadata that we do not use.
    if isinstance(sys.stdout, io.TextIOWrapper):  # So that any file's name passes through a pipe.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.getfilesystemencodeerrors())
    if isinstance(sys.stderr, io.TextIOWrapper):  # Or a log of both would have two encodings.
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")

    from lookalike.cli.app import app  # It loads NumPy, so it comes after the settings above.

    app(prog_name="lookalike", windows_expand_args=False)
