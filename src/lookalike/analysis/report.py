"""An audit as one self-contained page of thumbnails."""

import base64
import os
from html import escape
from pathlib import Path

from lookalike.errors import UsageError, writing_to
from lookalike.images.files import printable
from lookalike.results import ISSUES, Entry, Finding
from lookalike.system import replacing
from lookalike.vectors.corpus import Corpus

FILE_NAME = "audit.html"
# The page shows this many of each issue. At 20 kB each, more would be slow to open.
MOST_SHOWN = 200
HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Lookalike audit</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
"""
STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.4 system-ui, sans-serif; margin: 2rem; overflow-wrap: anywhere }
nav { display: flex; flex-wrap: wrap; gap: .5rem 1.5rem }
h2 { margin: 2.5rem 0 0 } h2 + p { margin: .2rem 0 1rem }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(13rem, 1fr)); gap: 1.2rem }
figure { margin: 0; font-size: 13px } figure p { margin: .2rem 0 }
.pictures { display: flex; gap: 2px }
img { flex: 1; min-width: 0; height: 10rem; object-fit: scale-down; background: #8883 }
@media (min-width: 34rem) { .pair { grid-column: span 2 } }
.path { font-family: ui-monospace, monospace; font-size: 12px; opacity: .8 }
"""


class Page:
    def __init__(self, folder: Path) -> None:
        """It replaces an earlier report, and never any other file. That is checked at once."""
        self._path = folder / FILE_NAME
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(self._path):
            with self._path.open("rb") as file:
                if b"<title>Lookalike audit</title>" not in file.read(len(HEAD)):
                    raise UsageError(f"{self._path} exists and is no audit. Choose another folder.")

    def write(self, findings: list[Finding], corpus: Corpus, root: Path) -> None:
        """``root`` is the collection's folder, from which paths are given."""
        sections = {issue: [f for f in findings if f.issue == issue] for issue in ISSUES}
        sections = {issue: own for issue, own in sections.items() if own}
        files = len({finding.path for finding in findings})
        links = (f'<a href="#{issue}">{issue}: {len(own):,}</a>' for issue, own in sections.items())
        parts = [
            f"{HEAD}<style>{STYLE}</style><h1>Audit of {_text(root)}</h1>",
            f"<p>Files with issues: {files:,}.</p>" if files else "<p>No issues found.</p>",
            f"<nav>{''.join(links)}</nav>",
            *(_section(issue, own, corpus, root) for issue, own in sections.items()),
        ]
        with replacing(self._path, 0o666) as scratch:
            scratch.write_text("\n".join(parts), "utf-8")


def _section(issue: str, findings: list[Finding], corpus: Corpus, root: Path) -> str:
    cut = f" These are the worst {MOST_SHOWN} of {len(findings):,}." * (len(findings) > MOST_SHOWN)
    figures = "\n".join(_figure(finding, corpus, root) for finding in findings[:MOST_SHOWN])
    return (
        f'<section id="{issue}"><h2>{issue.capitalize()}</h2><p>{ISSUES[issue]}{cut}</p>'
        f'<div class="grid">{figures}</div></section>'
    )


def _figure(finding: Finding, corpus: Corpus, root: Path) -> str:
    pictures = "".join(_image(entry, corpus) for entry in (finding.entry, finding.other) if entry)
    reason = _text(finding.reason) * (finding.reason != ISSUES[finding.issue])
    lines = [f'<p class="path">{_name(finding.path, root)}</p>']
    lines.append(f"<p><b>{finding.score:.2f}</b> {reason}</p>")
    if finding.other:
        lines.append(f'<p class="path">{_name(finding.other.path, root)}</p>')
    return (
        f'<figure class="{"pair" if finding.other else "one"}"><div class="pictures">{pictures}'
        f"</div><figcaption>{''.join(lines)}</figcaption></figure>"
    )


def _image(entry: Entry, corpus: Corpus) -> str:
    data = base64.b64encode(corpus.thumbnail(corpus.find(entry)) or b"").decode()
    return f'<img alt="{_text(entry.path.name)}" src="data:image/jpeg;base64,{data}">'


def _name(path: Path, root: Path) -> str:
    return _text(path.relative_to(root) if root in path.parents else path)


def _text(value: Path | str) -> str:
    return escape(printable(value))
