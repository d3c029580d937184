"""Index a folder, search it and write a contact sheet. `make demo` runs this.

python examples/demo.py [FOLDER]
"""

import shlex
import subprocess
import sys
from pathlib import Path

import sample_collection

from lookalike import Collection

OUTPUT = Path("demo")


def lookalike(*arguments: object) -> None:
    words = [str(argument) for argument in arguments]
    print(f"\n$ lookalike {shlex.join(words)}", flush=True)
    if code := subprocess.call([sys.executable, "-m", "lookalike", *words]):
        sys.exit(code)


def main() -> None:
    OUTPUT.mkdir(exist_ok=True)
    folder = Path(sys.argv[1]).expanduser() if sys.argv[1:] else OUTPUT / "photos"
    if not sys.argv[1:] and not folder.exists():
        sample_collection.make(folder)
    lookalike("index", folder)
    if not (entries := Collection(folder).entries()):
        sys.exit(f"{folder} holds no images.")
    query = entries[len(entries) // 4].path
    lookalike("search", folder, query, "--top", 12, "--sheet", OUTPUT / "sheet.png")
    serve = shlex.join([str(Path(sys.executable).with_name("lookalike")), "serve", str(folder)])
    print(
        f"\nThe hits are drawn in {OUTPUT / 'sheet.png'}. "
        f"To search in your browser, run:\n\n  {serve}"
    )


if __name__ == "__main__":
    main()
