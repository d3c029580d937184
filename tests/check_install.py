"""Install Lookalike into a new environment outside the checkout, and index, search and serve.

    python tests/check_install.py [PYTHON] [REQUIREMENT]

Without a requirement, such as git+file:///path/to/clone, it builds a wheel and installs that.
"""

import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def check(scratch, python=sys.executable, requirement=None):
    def run(*line):
        return subprocess.run(
            line, cwd=scratch, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    run(sys.executable, CHECKOUT / "examples" / "sample_collection.py", "photos")
    run(python, "-m", "venv", "venv")
    pip, lookalike = scratch / "venv/bin/pip", scratch / "venv/bin/lookalike"
    if not requirement:
        run(pip, "wheel", "--quiet", "--no-deps", CHECKOUT)
        (requirement,) = scratch.glob("*.whl")
    run(pip, "install", "--quiet", "--no-compile", requirement)

    index = "--index", "index"
    assert run(lookalike, "index", "photos", *index) == "96 added\n"
    hits = run(lookalike, "search", "photos", "photos/cat/0.jpg", "--top=5", "--paths", *index)
    assert [Path(hit).parent.name for hit in hits.splitlines()] == ["cat"] * 5
    serve = [lookalike, "serve", "photos", "--no-browser", "--port=0", *index]
    with subprocess.Popen(serve, cwd=scratch, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
            browser = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor
            )
            assert b"Lookalike" in browser.open(address).read()
        finally:
            server.terminate()
    print(f"{Path(requirement).name} installs and runs on {run(python, '--version').strip()}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder), *sys.argv[1:])
