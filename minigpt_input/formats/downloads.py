"""Downloads, checked by hash and kept in a cache that tiktoken can share."""

import os
from contextlib import suppress
from hashlib import sha1, sha256

from minigpt_input.errors import DownloadError, FormatError
from minigpt_input.files import write_atomically

TIMEOUT_SECONDS = 30  # of silence, not for the whole download
MAX_FILE_BYTES = 256 << 20  # the largest vocabulary files in use have about 35 MB
_READ_BYTES = 1 << 20
_TRUE_TO_THE_HUB = ("1", "ON", "YES", "TRUE")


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


def hub_address() -> str:
    """The Hugging Face hub, or the mirror of it that the user has chosen."""
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def is_offline() -> bool:
    """Whether the user has asked that nothing be fetched from the hub."""
    return os.environ.get("HF_HUB_OFFLINE", "").upper() in _TRUE_TO_THE_HUB


def download(url: str) -> bytes:
    """The body of an HTTP or HTTPS address."""
    if not url.startswith(("http://", "https://")):
        raise DownloadError(f"cannot download {url}: only http and https are supported")
    if is_offline() and url.startswith(f"{hub_address()}/"):
        raise DownloadError(f"cannot download {url}: HF_HUB_OFFLINE is set")

    import requests  # here, since it takes longer to import than a cached vocabulary to load

    # requests reads only the first two by itself. The third is what the hub's client reads.
    bundles = map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))
    verify = next(filter(None, bundles), True)
    data = bytearray()
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS, verify=verify) as response:
            response.raise_for_status()
            for received in response.iter_content(_READ_BYTES):
                data += received
                if len(data) > MAX_FILE_BYTES:
                    raise ValueError(f"it has over {MAX_FILE_BYTES:,} bytes")
    except (OSError, ValueError) as error:
        wrapped = not isinstance(error, requests.HTTPError)
        problem = f"cannot download {url}: {_first_cause(error) if wrapped else error}"
        if isinstance(error, requests.exceptions.SSLError):
            problem += "; behind a proxy, name its certificates in REQUESTS_CA_BUNDLE"
        raise DownloadError(problem) from error
    return bytes(data)


def _first_cause(error: BaseException) -> BaseException:
    """requests wraps "Connection refused" in three more errors, each of which quotes the last."""
    while type(error).__module__.startswith(("requests", "urllib3")) and (
        cause := error.__context__
    ):
        error = cause
    return error
