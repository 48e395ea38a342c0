"""How a bare clone gets its data. A loopback server stands in for the public addresses."""

import threading
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZipFile

import pytest

from benchmarks import corpora
from benchmarks.corpora import PUBLIC_FILES, PublicFile, corpus_text, data_path
from minigpt_input.errors import FormatError
from tests import support

STORY = b"I had always thought"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder that the server publishes. The clone has no copy of anything."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.setattr(corpora, "DATA", tmp_path / "shared")
    monkeypatch.setattr(corpora, "DOWNLOADS", tmp_path / "downloads")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        hashes = dict.fromkeys(PUBLIC_FILES) | {"story.txt": sha256(STORY).hexdigest()}
        for name, digest in hashes.items():
            address = f"http://127.0.0.1:{httpd.server_port}/{name}"
            monkeypatch.setitem(PUBLIC_FILES, name, PublicFile(address, digest))
        yield folder
        httpd.shutdown()


def test_a_file_is_downloaded_once(site):
    (site / "story.txt").write_bytes(STORY)
    assert data_path("story.txt").read_bytes() == STORY
    (site / "story.txt").unlink()
    assert data_path("story.txt").read_bytes() == STORY


def test_vocabularies_are_kept_where_tiktoken_looks_for_them(site, monkeypatch):
    tiktoken_load = pytest.importorskip("tiktoken.load")
    monkeypatch.setattr(corpora, "VOCABULARY_FILES", [file := PUBLIC_FILES["story.txt"]])
    (site / "story.txt").write_bytes(STORY)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(data_path(corpora.VOCABULARIES)))
    (site / "story.txt").unlink()
    assert tiktoken_load.read_file_cached(*file) == STORY


def test_a_local_copy_is_read_where_it_lies(site):
    corpora.DATA.mkdir()
    (corpora.DATA / "story.txt").write_bytes(STORY)
    assert data_path("story.txt") == corpora.DATA / "story.txt"


def test_a_changed_file_is_an_error_and_is_not_kept(site):
    (site / "story.txt").write_bytes(b"another story")
    with pytest.raises(FormatError, match="SHA-256"):
        support.shared_path("story.txt")
    assert not corpora.DOWNLOADS.exists()


def test_a_test_skips_with_the_reason_if_the_download_fails(site):
    with pytest.raises(pytest.skip.Exception, match=r"needs story\.txt.*cannot download http"):
        support.shared_path("story.txt")


def test_the_corpora_are_built_from_public_files(site):
    with ZipFile(site / "gutenberg.zip", "w") as books, ZipFile(site / "udhr2.zip", "w") as udhr:
        books.writestr("gutenberg/README", "about")
        books.writestr("gutenberg/b.txt", "café".encode("latin-1"))
        books.writestr("gutenberg/a.txt", "Emma")
        udhr.writestr("udhr2/ell.txt", "άρθρο")
    (site / "japanese.txt").write_bytes("猫".encode())
    (site / "chinese.txt").write_bytes("狗".encode())
    assert corpus_text("prose") == "Emma\ncafé"
    assert corpus_text("multilingual") == "άρθρο"
    assert corpus_text("cjk") == "猫狗"


@pytest.mark.parametrize("name", support.CORPORA)
def test_with_nothing_to_download_the_tests_still_get_a_megabyte(name, site):
    assert len(support.corpus_text.__wrapped__(name).encode()) > 1_000_000
