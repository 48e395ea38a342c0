"""The public data that the benchmarks and the tests read. docs/testing.md lists it.

A copy in ../shared/data is used where it lies. Anything else is downloaded once, into .data_cache.
"""

import lzma
import os
import sysconfig
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from minigpt_input.files import write_atomically
from minigpt_input.formats.downloads import download, require_hash
from minigpt_input.formats.encodings import FILE_HASHES, OPENAI_HOST

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
DOWNLOADS = ROOT / ".data_cache"

CORPORA = ("prose", "code", "multilingual", "cjk")
VOCABULARIES = "tiktoken-cache"  # a folder of OpenAI's files, under the names that tiktoken gives


class PublicFile(NamedTuple):
    url: str
    sha256: str | None = None  # None for a file that its authors still edit


_GITHUB = "https://raw.githubusercontent.com"
_NLTK = f"{_GITHUB}/nltk/nltk_data/gh-pages/packages/corpora"
_DEBIAN = "https://www.debian.org/doc/manuals/debian-reference"
PUBLIC_FILES = {
    "the-verdict.txt": PublicFile(
        f"{_GITHUB}/rasbt/LLMs-from-scratch/main/ch02/01_main-chapter-code/the-verdict.txt",
        "b41e41a68f0398a3154ae69e2e4c0e2694e17fe0d66730536837f1b01935b31f",
    ),
    "tinyshakespeare.txt": PublicFile(
        f"{_GITHUB}/karpathy/char-rnn/master/data/tinyshakespeare/input.txt",
        "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
    ),
    "gutenberg.zip": PublicFile(
        f"{_NLTK}/gutenberg.zip", "2d3c3ab548c653944310f37f536443ec85d0a0ad855fcae217a0c9efdce2d611"
    ),
    "udhr2.zip": PublicFile(
        f"{_NLTK}/udhr2.zip", "0796c314b09a930c989c6f9d93d226af9af13feccd88496e196c743dd266c7f3"
    ),
    "masc_tagged.zip": PublicFile(
        f"{_NLTK}/masc_tagged.zip",
        "678a5141cf3381bedb1839c58a330507337be07c7c71603279c0ef5337032304",
    ),
    "japanese.txt": PublicFile(f"{_DEBIAN}/debian-reference.ja.txt"),
    "chinese.txt": PublicFile(f"{_DEBIAN}/debian-reference.zh-cn.txt"),
}
_OPENAI_FOLDERS = {"vocab.bpe": "gpt-2/encodings/main", "encoder.json": "gpt-2/encodings/main"}
VOCABULARY_FILES = [
    PublicFile(f"{OPENAI_HOST}/{_OPENAI_FOLDERS.get(name, 'encodings')}/{name}", sha256)
    for name, sha256 in FILE_HASHES.items()
]


def _place_of(name: str) -> Path:
    return DATA / name if (DATA / name).exists() else DOWNLOADS / name


def share_vocabularies() -> None:
    """Make this package, tiktoken and every child process keep OpenAI's files in one folder."""
    os.environ["TIKTOKEN_CACHE_DIR"] = str(_place_of(VOCABULARIES))


def data_path(name: str) -> Path:
    """One of the `PUBLIC_FILES`, or the folder `VOCABULARIES`.

    Raises `DownloadError` if there is no copy and none can be fetched.
    """
    path = _place_of(name)
    if name != VOCABULARIES:
        _download_if_absent(PUBLIC_FILES[name], path)
        return path
    for file in VOCABULARY_FILES:
        _download_if_absent(file, path / sha1(file.url.encode()).hexdigest())
    return path


def _download_if_absent(file: PublicFile, path: Path) -> None:
    if not path.exists():
        data = download(file.url)
        if file.sha256:
            require_hash(data, file.sha256, file.url)
        write_atomically(path, data)


def corpus_text(name: str) -> str:
    """Megabytes of one of the `CORPORA`: the local copy, or else public text of the same kind."""
    if (copy := DATA / "corpora" / f"{name}.txt.xz").exists():
        return lzma.decompress(copy.read_bytes()).decode()
    match name:
        case "prose":
            return _texts_in("gutenberg.zip").decode("latin-1")
        case "code":
            return _standard_library().decode(errors="replace")
        case "multilingual":
            return _texts_in("udhr2.zip").decode()
        case "cjk":
            manuals = map(data_path, ["japanese.txt", "chinese.txt"])
            return b"".join(path.read_bytes() for path in manuals).decode()
    raise ValueError(f"the corpora are {', '.join(CORPORA)}, not {name!r}")


def _texts_in(archive_name: str) -> bytes:
    with ZipFile(data_path(archive_name)) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".txt"))
        return b"\n".join(map(archive.read, names))


def _standard_library() -> bytes:
    """The source of this Python's library, without its tests and without installed packages."""
    folder = Path(sysconfig.get_path("stdlib"))
    modules = sorted([*folder.glob("*.py"), *folder.glob("*/*.py")])
    left_out = ("test", "site-packages")
    return b"\n".join(path.read_bytes() for path in modules if path.parent.name not in left_out)
