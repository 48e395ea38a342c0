import http.client
import json
import re
import threading

import pytest

from minigpt_input import BPETokenizer
from minigpt_input.errors import InputError
from minigpt_input.explainer import explain_training
from minigpt_input.explainer.playground import Playground, tabs
from minigpt_input.explainer.playground.server import MAX_REQUEST_BYTES
from tests.explainer.samples import CORPUS

FORM = {
    "text": CORPUS,
    "tokenizer": 0,
    "id": 256,
    "merges": 5,
    "min_frequency": 2,
    "pattern": "gpt2",
    "tie_break": "smallest_ids",
    "context_size": 4,
    "stride": 2,
    "first_window": 0,
    "line_width": 1000,
    "dim": 4,
    "positions": "learned",
}
VIEWS = ["/tokens", "/tree", "/encoding", "/training", "/windows", "/vectors"]


def send(playground, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", playground.server_port, timeout=20)
    connection.request(method, path, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def ask(playground, view, **changes):
    status, text = send(playground, "POST", view, json.dumps(FORM | changes))
    assert status == 200
    return text


def test_it_listens_on_the_loopback_address_only(playground):
    assert playground.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("host", ["example.test", "localhost.example.test:80", "127.0.0.1.x", ""])
def test_another_host_name_is_refused(playground, host):
    assert send(playground, "GET", "/", headers={"Host": host})[0] == 403
    assert send(playground, "POST", "/tokens", headers={"Host": host})[0] == 403


def test_localhost_and_a_tunnel_are_welcome(playground):
    status, text = send(playground, "GET", "/", headers={"Host": "localhost:9999"})
    assert (status, "BPE playground" in text) == (200, True)


@pytest.mark.parametrize("origin", ["http://example.test", "null", "http://127.0.0.1:1"])
def test_another_page_may_not_post(playground, origin):
    assert send(playground, "POST", "/tokens", headers={"Origin": origin})[0] == 403


@pytest.mark.parametrize(
    ("length", "status"), [(MAX_REQUEST_BYTES + 1, 413), (-1, 411), ("x", 411)]
)
def test_a_request_is_refused_by_its_length_before_it_is_read(playground, length, status):
    assert send(playground, "POST", "/tokens", headers={"Content-Length": str(length)})[0] == status


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b"\xff", b"[" * 100_000], ids=range(5))
def test_a_body_that_is_no_json_object(playground, body):
    assert send(playground, "POST", "/tokens", body)[0] == 400


def test_it_serves_no_files(playground):
    assert send(playground, "GET", "/server.py")[0] == 404
    assert send(playground, "POST", "/other", b"{}")[0] == 404


@pytest.mark.parametrize(
    ("view", "changes", "message"),
    [
        ("/tokens", {"text": "a" * 100_001}, "100,000 characters"),
        ("/tokens", {"text": None}, "a text"),
        ("/tree", {"id": 10**6}, "ID must be"),
        ("/encoding", {"tokenizer": 3}, "Tokenizer must be"),
        ("/training", {"merges": ""}, "Merges must be"),
        ("/training", {"min_frequency": "abc"}, "Cutoff must be"),
        ("/training", {"pattern": ["(a+)+$"]}, "Pattern must be"),
        ("/windows", {"context_size": 500}, "500"),
        ("/windows", {"text": ""}, "0 tokens"),
        ("/vectors", {"text": ""}, "no tokens"),
        ("/vectors", {"dim": 0}, "Dimensions must be"),
        ("/tokens", {"trained": "gpt2 6c+zz"}, "train it again"),
        ("/tokens", {"trained": "(a+)+$ 6c+6f"}, "Pattern must be"),
    ],
)
def test_bad_values_get_a_message(playground, view, changes, message):
    answer = ask(playground, view, **changes)
    assert answer.startswith('<p class="error"')
    assert message in answer


def test_typed_text_is_text_even_if_a_file_has_that_name(playground):
    assert "How BPE learns its merges" in ask(playground, "/training", text=__file__)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("text", ["a\ud800b <|endoftext|> \x00\r\n" * 2, "\n" * 9])
def test_every_view_takes_odd_text(playground, view, text):
    assert not ask(playground, view, text=text).startswith('<p class="error"')


def test_tokens_are_those_of_encode_and_a_failing_tokenizer_spoils_only_its_column(playground):
    text = f"{CORPUS}\n" * 3 + "z" * 450
    *columns, strict_words = ask(playground, "/tokens", text=text).split("<section")[1:]
    for tokenizer, column in zip(playground.tokenizers, columns, strict=False):
        assert list(map(int, re.findall(r'data-id="(\d+)"', column))) == tokenizer.encode(text)
    assert "newest" in strict_words
    assert 'class="error"' in strict_words


def test_the_encoding_view_shows_the_start_of_a_long_text(playground):
    assert "first 203 characters" in ask(playground, "/encoding", text="low " * 5000)


def test_windows_are_those_of_a_plain_loop(playground):
    ids = playground.tokenizers[0].encode(CORPUS)
    rows = ask(playground, "/windows", context_size=3, stride=4).split("<tr")[2:]
    assert [list(map(int, re.findall(r'"id">(\d+)', row))) for row in rows] == [
        ids[start + shift : start + shift + 3]
        for start in range(0, len(ids) - 3, 4)
        for shift in (0, 1)
    ]


@pytest.mark.parametrize("pattern", ["gpt2", "digit-pairs"])
def test_a_trained_tokenizer_is_the_one_that_train_gives(playground, pattern):
    text = f"{CORPUS} 12345 12345 猫 猫"
    answer = ask(playground, "/training", text=text, merges=12, pattern=pattern)
    (packed,) = re.findall(r'data-trained="(.*?)"', answer)
    other = "lowest 猫 1234<|endoftext|>"
    column = ask(playground, "/tokens", text=other, trained=packed).split("<section")[-1]
    expected = BPETokenizer.train(text, 269, pattern=pattern).encode(other, allowed_special="all")
    assert list(map(int, re.findall(r'data-id="(\d+)"', column))) == expected


def test_training_ends_when_the_page_hangs_up(playground, monkeypatch):
    has_hung_up, has_ended, merges = threading.Event(), threading.Event(), []

    def train_after_the_hang_up(*arguments, on_merge, **settings):
        has_hung_up.wait(30)
        try:
            explain_training(
                *arguments, on_merge=lambda merge: merges.append(on_merge(merge)), **settings
            )
        finally:
            has_ended.set()

    monkeypatch.setattr(tabs, "explain_training", train_after_the_hang_up)
    connection = http.client.HTTPConnection("127.0.0.1", playground.server_port)
    connection.request("POST", "/training", json.dumps(FORM))
    connection.close()
    has_hung_up.set()
    assert has_ended.wait(30)
    assert merges == []


def test_a_port_in_use(playground):
    with pytest.raises(InputError, match=f"cannot listen on port {playground.server_port}"):
        Playground(playground.tokenizers, playground.server_port)
