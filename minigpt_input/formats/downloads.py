"""Downloads, checked by hash and kept in a cache that tiktoken can share."""

import os
from contextlib import suppress
from hashlib import sha1, sha256

from minigpt_input.errors import DownloadError, FormatError
from minigpt_input.files import write_atomically

TIMEOUT_SECONDS = 30  # of silence, not for the whole download
MAX_FILE_BYTES = 256 << 20  # the largest vocabulary files in use have about 35 MB


def check_hash(data: bytes, expected_hash: str) -> bool:
    """Whether the SHA-256 of `data`, in hexadecimal, is `expected_hash`."""
    return sha256(data).hexdigest() == expected_hash


def cache_folders() -> list[str]:
    """Where downloads are looked for, in order. A new one goes to the first that takes it."""
    chosen = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))
    if chosen == "":  # tiktoken's way to turn caching off
        return []
    per_user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [*([chosen] if chosen else []), os.path.join(per_user, "minigpt_input")]


def fetch(url: str, expected_hash: str | None = None, *, mirror: str | None = None) -> bytes:
    """The file at `url`: from the cache, or else downloaded, from `mirror` if there is one."""
    name = sha1(url.encode(), usedforsecurity=False).hexdigest()  # as tiktoken names it
    paths = [os.path.join(folder, name) for folder in cache_folders()]
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            data = file.read()
            if expected_hash is None or check_hash(data, expected_hash):
                return data

    try:
        data = download(mirror or url)
    except DownloadError as error:
        place = paths[0] if paths else f"{name} in a folder that TIKTOKEN_CACHE_DIR names"
        damaged = " (the file there now is damaged)" if os.path.exists(place) else ""
        raise DownloadError(
            f"{error}. To work offline, fetch it elsewhere and save it as {place}{damaged}"
        ) from error
    if expected_hash is not None:
        require_hash(data, expected_hash, mirror or url)
    for path in paths:
        with suppress(OSError):  # a cache that cannot be written costs only another download
            write_atomically(path, data)
            break
    return data


def require_hash(data: bytes, expected_hash: str, source: str) -> None:
    if not check_hash(data, expected_hash):
        raise FormatError(
            f"{source}: its SHA-256 is {sha256(data).hexdigest()}, not {expected_hash}; "
            "the file is damaged or has been replaced, so fetch it again"
        )


def download(url: str) -> bytes:
    """The body of an HTTP or HTTPS address."""
    # These take longer to import than a cached vocabulary takes to load.
    from http.client import HTTPException
    from urllib.request import urlopen

    if not url.startswith(("http://", "https://")):
        raise DownloadError(f"cannot download {url}: only http and https are supported")
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            data: bytes = response.read(MAX_FILE_BYTES + 1)
            unread = response.length
    except (OSError, HTTPException, ValueError) as error:
        raise DownloadError(f"cannot download {url}: {error}") from error
    if len(data) > MAX_FILE_BYTES:
        raise DownloadError(f"cannot download {url}: it has over {MAX_FILE_BYTES:,} bytes")
    if unread:
        raise DownloadError(f"cannot download {url}: the connection closed {unread:,} bytes early")
    return data
