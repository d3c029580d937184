"""Getting the publisher's files of a built-in model."""

import hashlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lookalike.descriptors.models.builtin import WORDS, Checkpoint
from lookalike.errors import LookalikeError
from lookalike.progress import DOWNLOADING, OnProgress, Progress, ignore
from lookalike.system import absolute

PROBE_SECONDS = 8
REFUSED = "the server, or a firewall on the way, refuses access"
MEANINGS = {
    401: "the server does not accept the credentials; check HF_TOKEN, since the model needs none",
    403: REFUSED,
    404: "the server does not have the file",
    407: "the proxy wants a user name and password",
    429: "the server has had too many requests; try again later",
    451: REFUSED,
}


def fetch(model: Checkpoint, name: str) -> Path:
    """One of its files, checked."""
    with (path := obtain(model, name)).open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != model.files[name]:
            raise LookalikeError(
                f"{path} is damaged or is not the file of {model.name}. Delete it. {_advice(model)}"
            )
    return path


def obtain(model: Checkpoint, name: str, progress: OnProgress = ignore) -> Path:
    """From the folder that the user supplies, the hub client's cache, or the hub."""
    supplied = os.environ.get("LOOKALIKE_WEIGHTS")
    path = absolute(supplied) / model.name / name if supplied else _download(model, name, progress)
    if not path.is_file():
        raise LookalikeError(f"{path} does not exist. {_advice(model)}")
    return path


def _download(model: Checkpoint, name: str, progress: OnProgress) -> Path:
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(model.repository, name, revision=model.revision)
    if isinstance(cached, str):
        return Path(cached)
    url = hub.hf_hub_url(model.repository, name, revision=model.revision)
    try:
        # The download retries for half a minute. One plain request fails at once.
        size = hub.get_hf_file_metadata(url, timeout=PROBE_SECONDS).size
        bar = _reporting_bar(size or 0, progress)
        return Path(
            hub.hf_hub_download(model.repository, name, revision=model.revision, tqdm_class=bar)
        )
    except Exception as error:  # The hub client's errors depend on its version and HTTP library.
        raise LookalikeError(
            f"The model {model.name} could not be downloaded ({_reason(error, url)}). "
            f"{_advice(model)}"
        ) from error


def _reporting_bar(size: int, progress: OnProgress) -> Any:
    """The hub client reports only to tqdm's bars. It may keep two, and the further one counts."""
    from tqdm import tqdm

    total, furthest = round(size / 1e6), 0
    progress(Progress(DOWNLOADING, 0, total))

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *, initial: int = 0, **_: object) -> None:
            super().__init__(initial=initial, file=io.StringIO(), disable=True)

        def update(self, n: float = 1) -> None:
            nonlocal furthest
            self.n += n
            furthest = min(total, max(furthest, round(self.n / 1e6)))
            progress(Progress(DOWNLOADING, furthest, total))

    return Bar


def _reason(error: BaseException, url: str) -> str:
    from urllib.parse import urlsplit
    from urllib.request import getproxies, proxy_bypass

    causes, address = list(_causes(error)), urlsplit(url)
    for cause in causes:
        if (status := getattr(getattr(cause, "response", None), "status_code", 0)) >= 400:
            return f"HTTP {status}: {MEANINGS.get(status, 'the server failed; try again later')}"
        if filename := getattr(cause, "filename", None):
            return f"{getattr(cause, 'strerror', cause)}: {filename}"
    kinds = {type(cause).__name__: cause for cause in causes}
    if "OfflineModeIsEnabled" in kinds:
        return "HF_HUB_OFFLINE forbids it"
    if "SSLCertVerificationError" in kinds:
        return "the server's certificate is not trusted; behind a proxy, set SSL_CERT_FILE to its"
    if "ProxyError" in kinds:
        return f"the proxy refused the connection: {kinds['ProxyError']}"
    if kinds.keys() & {"ConnectError", "ConnectTimeout"}:
        proxies = getproxies().keys() & {address.scheme, "all"}
        if proxies and not proxy_bypass(address.netloc):
            return f"the proxy does not answer; check {max(proxies).upper()}_PROXY"
        return f"{address.hostname} cannot be reached; is this machine offline?"
    if "ReadTimeout" in kinds:
        return f"{address.hostname} does not answer in time"
    return str(getattr(causes[-1], "strerror", None) or causes[-1] or error).rstrip(".")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _advice(model: Checkpoint) -> str:
    without = "words, use index --no-words" if model == WORDS else "a model, use --model none"
    return (
        f"To work without {without}. To supply it, copy {' and '.join(model.files)} "
        f"from https://huggingface.co/{model.repository} into FOLDER/{model.name}/ "
        "and set LOOKALIKE_WEIGHTS=FOLDER."
    )
