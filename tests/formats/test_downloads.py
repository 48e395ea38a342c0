import ssl
import threading
from hashlib import sha1, sha256

import pytest
import tiktoken.load

import minigpt_input as mi
from minigpt_input.errors import DownloadError, FormatError
from minigpt_input.formats import downloads
from minigpt_input.formats.downloads import fetch
from minigpt_input.formats.encodings import OPENAI_HOST
from minigpt_input.tiktoken import load
from tests.support import shared_path

BODY = b"YQ== 0\nYg== 1\n"
HASH = sha256(BODY).hexdigest()


def cache_name(url):
    return sha1(url.encode()).hexdigest()


def published(path):
    return (shared_path("tiktoken-cache") / cache_name(f"{OPENAI_HOST}/{path}")).read_bytes()


@pytest.fixture
def url(server):
    server.files["/ranks"] = BODY
    return f"{server.url}/ranks"


def test_a_file_is_downloaded_once(server, url):
    assert fetch(url, HASH) == fetch(url, HASH) == BODY
    assert load.load_tiktoken_bpe(url, HASH) == {b"a": 0, b"b": 1}
    assert server.requests == ["/ranks"]
    assert [path.name for path in server.cache.iterdir()] == [cache_name(url)]


@pytest.mark.parametrize("variable", ["TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR"])
def test_tiktoken_finds_what_we_cached(server, url, monkeypatch, tmp_path, variable):
    monkeypatch.setenv(variable, str(tmp_path / "chosen"))
    fetch(url, HASH)
    assert tiktoken.load.read_file_cached(url, HASH) == BODY
    assert len(server.requests) == 1


def test_an_empty_variable_turns_caching_off(server, url, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    assert fetch(url) == fetch(url) == BODY
    assert len(server.requests) == 2
    assert not server.cache.exists()


def test_a_cache_that_cannot_be_written_gives_way_to_the_users(server, url, monkeypatch, tmp_path):
    (tmp_path / "file").touch()  # unlike a read-only folder, this stops root too
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert fetch(url, HASH) == fetch(url, HASH) == BODY
    assert len(server.requests) == 1


def test_a_damaged_cache_entry_is_replaced(server, url):
    fetch(url, HASH)
    (server.cache / cache_name(url)).write_bytes(BODY[:5])
    assert fetch(url, HASH) == (server.cache / cache_name(url)).read_bytes() == BODY


def test_a_wrong_hash_is_an_error_and_nothing_is_cached(server, url):
    with pytest.raises(FormatError, match=f"SHA-256 is {HASH}, not 0000"):
        fetch(url, "0" * 64)
    assert not server.cache.exists()


def test_a_broken_connection_caches_nothing(server):
    def stop_early(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 100\r\n\r\n" + BODY)

    server.files["/ranks"] = stop_early
    with pytest.raises(DownloadError, match="86 more expected"):
        fetch(f"{server.url}/ranks")
    assert not server.cache.exists()


def test_a_silent_server_times_out(server, monkeypatch):
    finished = threading.Event()
    server.files["/ranks"] = lambda _: finished.wait(10)
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(DownloadError, match="timed out"):
        fetch(f"{server.url}/ranks")
    finished.set()


def test_an_oversized_download_is_refused(url, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_FILE_BYTES", 5)
    with pytest.raises(DownloadError, match="over 5 bytes"):
        fetch(url)


def test_other_schemes_are_refused(server, tmp_path):
    (tmp_path / "ranks").write_bytes(BODY)
    with pytest.raises(DownloadError, match="only http and https"):
        load.load_tiktoken_bpe((tmp_path / "ranks").as_uri())


def test_offline_the_error_says_which_file_to_put_where(server):
    url = f"{server.url}/encodings/r50k_base.tiktoken"
    with pytest.raises(DownloadError) as caught:
        mi.load_tokenizer("r50k_base")
    assert url in str(caught.value)
    place = server.cache / cache_name(url)
    assert str(caught.value).endswith(f"save it as {place}")

    place.parent.mkdir(parents=True)
    place.write_bytes(published("encodings/r50k_base.tiktoken"))
    assert mi.load_tokenizer("r50k_base").encode("Akwirw ier") == [33901, 86, 343, 86, 220, 959]


def test_gpt2_comes_from_the_hub_and_then_works_offline(server):
    for on_hub, name in (("merges.txt", "vocab.bpe"), ("vocab.json", "encoder.json")):
        body = published(f"gpt-2/encodings/main/{name}")
        server.files[f"/openai-community/gpt2/resolve/main/{on_hub}"] = body
    first = mi.load_tokenizer("gpt2")
    server.files.clear()
    second = mi.load_tokenizer("gpt2")
    assert first is not second
    assert second.encode("Akwirw ier") == [33901, 86, 343, 86, 220, 959]
    assert len(server.requests) == 2


def test_hf_hub_offline_keeps_gpt2_off_the_network(server, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "yes")
    with pytest.raises(DownloadError, match=r"HF_HUB_OFFLINE is set.*save it as"):
        mi.load_tokenizer("gpt2")
    assert not server.requests


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", None])
def test_whose_certificates_are_trusted(server, monkeypatch, tmp_path, variable):
    trustme = pytest.importorskip("trustme")
    authority, bundle = trustme.CA(), str(tmp_path / "bundle.pem")
    authority.cert_pem.write_to_path(bundle)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server.httpd.socket = context.wrap_socket(server.httpd.socket, server_side=True)
    server.files["/ranks"] = BODY
    url = f"{server.url}/ranks".replace("http:", "https:")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(DownloadError, match=r"certificate.*REQUESTS_CA_BUNDLE"):
        fetch(url)
    if variable:
        monkeypatch.setenv(variable, bundle)
    else:  # certifi's bundle, as requests has it
        monkeypatch.setattr("requests.adapters.DEFAULT_CA_BUNDLE_PATH", bundle)
    assert fetch(url) == BODY
