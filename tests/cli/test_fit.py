"""The commands `fit` and `generate`."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.cli import main
from minigpt_input.files import locked
from tests.support import run_command

TEXT = "the cat sat on the mat. the dog ate my hat. " * 40
TINY = "--dim 16 --layers 1 --heads 2"
QUICK = "--context-size 8 --steps 4"


@pytest.fixture(autouse=True)
def story(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("story.txt").write_text(TEXT)


@pytest.fixture
def result_of(capsys):
    def run(line, *more):
        assert main([*line.split(), *more, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_a_model_learns_a_text_and_recites_it():
    options = f"{TINY} --context-size 8 --steps 200 --report-every 150 --learning-rate 0.01"
    result = run_command("fit", "-o", "run", *options.split(), stdin=TEXT.encode())
    assert result.returncode == 0
    for words in ("step 150: training loss", "step 200", "MiniGPT", "3-gram", "generate run"):
        assert words in result.stdout.decode()
    result = run_command("generate", "run", "the dog", "--temperature", 0, "-n", 6)
    assert result.stdout == b"the dog ate my hat. the cat\n"


@pytest.mark.parametrize("kind", ["mlp", "rnn", "lstm", "gru"])
def test_an_earlier_model_learns_resumes_recites_and_grows(result_of, kind):
    sizes = "--dim 8 --hidden-size 32 --context-size 8 --learning-rate 0.03"
    line = f"fit story.txt -o run --model {kind} {sizes} --steps 80 --vocab-size 280"
    assert result_of(line) == result_of(line)
    text = result_of("generate run -n 3 --temperature 0", "--prompt", " the dog")["text"]
    assert text == " the dog ate my hat"
    mi.BPETokenizer.train("xyzzy " * 9, 283, base=mi.load_tokenizer("run")).save("larger.json")
    assert result_of(f"fit story.txt -o new --init run -t larger.json {QUICK}")["losses"][0] < 1


def test_both_losses_are_those_of_the_last_tenth(result_of):
    report = result_of(f"fit story.txt -o run {TINY} {QUICK} --vocab-size 257 --order 2")
    train, held_out = np.split(np.frombuffer(TEXT.encode(), np.uint8), [1584])
    assert report["tokens"] == 1584
    scored = held_out[:169]  # 21 windows of 8, and the last one's target
    batch = scored[:-1].reshape(21, 8), scored[1:].reshape(21, 8)
    loss = mi.MiniGPT.from_pretrained("run").evaluate([batch])
    assert report["validation_loss"] == pytest.approx(loss)
    chances = mi.NGramModel(257, order=2).fit(train).probabilities(scored)[1:]
    assert report["baseline_loss"] == pytest.approx(-np.log(chances).mean())
    assert report["bits_per_byte"] == pytest.approx(loss / np.log(2))  # a token is a byte here
    assert report["baseline_bits_per_byte"] == pytest.approx(-np.log2(chances).mean())


def test_the_same_command_resumes(result_of):
    line = f"fit story.txt -o run {TINY} {QUICK}"
    first = result_of(line)
    assert result_of(line) == first
    longer = result_of(line.replace("--steps 4", "--steps 6"))
    assert (longer["losses"][:4], list(longer["validation"])) == (first["losses"], ["4", "6"])


def test_documents_are_parted_by_end_of_text(result_of):
    Path("three.jsonl").write_text('{"text": "abcd"}\n' * 3)
    line = f"fit three.jsonl -o run {TINY} {QUICK} --batch-size 1 --vocab-size 257 --validation 0"
    report = result_of(line)
    assert (report["tokens"], report["validation_loss"]) == (14, None)


@pytest.mark.parametrize("share", [0, 0.25])
def test_prepared_tokens_bring_their_tokenizer_and_their_split(result_of, share):
    tokenizer = mi.BPETokenizer.train(TEXT, 262, special_tokens=["<|endoftext|>"])
    Path("many.txt").write_text("<|endoftext|>".join([TEXT] * 4))
    tokens = mi.prepare(["many.txt"], tokenizer, "tokens", validation=share)
    report = result_of(f"fit tokens -o run {TINY} {QUICK}")
    assert report["tokens"] == len(tokens) - (0 if share else len(tokens) // 10)
    assert mi.load_tokenizer("run").fingerprint == tokenizer.fingerprint


def test_a_word_tokenizer_works_too(result_of):
    mi.WordTokenizer.train(TEXT).save("words.json")
    result_of(f"fit story.txt -o run -t words.json {TINY} {QUICK}")
    assert run_command("generate", "run", "the cat").stdout.startswith(b"the cat")


def test_init_goes_on_from_another_model(result_of):
    first = result_of(
        f"fit story.txt -o run {TINY} --context-size 8 --steps 40 --learning-rate 0.01"
    )
    second = result_of(f"fit story.txt -o tuned {QUICK} --init run")
    assert second["losses"][0] < first["losses"][0] - 1


def test_init_takes_tokens_only_of_its_own_vocabulary(result_of, capsys):
    result_of(f"fit story.txt -o run {TINY} {QUICK} --vocab-size 262")
    tokenizer = mi.load_tokenizer("run")
    tokenizer.save("same.tiktoken")
    special_tokens = {"<|endoftext|>": tokenizer.eot_token}
    same = mi.load_tokenizer("same.tiktoken", pattern="gpt2", special_tokens=special_tokens)
    mi.prepare(["story.txt"], same, "same")
    assert result_of(f"fit same -o tuned {QUICK} --init run")["steps"] == 4
    mi.prepare(["story.txt"], tokenizer.truncated(260), "other")
    assert main(f"fit other -o new {QUICK} --init run".split()) == 1
    assert "made by another tokenizer" in capsys.readouterr().err


def test_generate_passes_its_options_on(result_of):
    result_of(f"fit story.txt -o run {TINY} {QUICK}")
    report = result_of("generate run/model.safetensors the -n 9 --top-k 5 --seed 3")
    expected = mi.MiniGPT.from_pretrained("run").generate(report["prompt_ids"], 9, top_k=5, seed=3)
    assert report["new_ids"] == expected
    assert report["text"] == "the" + mi.load_tokenizer("run").decode(expected)
    assert result_of("generate run --prompt the -n 9 --top-k 5 --seed 3") == report


def test_init_keeps_within_a_short_context(result_of):
    result_of(f"fit story.txt -o run {TINY} {QUICK}")
    assert result_of("fit story.txt -o tuned --init run --steps 2")["steps"] == 2


def test_a_run_within_its_input_folder_resumes(result_of, recwarn):
    line = f"fit . -o run {TINY} {QUICK}"
    assert result_of(line) == result_of(line)
    assert not recwarn  # though the text is too short for 1,024 tokens


def test_a_chosen_tokenizer_must_agree_with_the_models_own(result_of, capsys):
    result_of(f"fit story.txt -o run {TINY} {QUICK} --vocab-size 262")
    mi.BPETokenizer.train("xyzzy " * 9, 260).save("other.json")
    for line in ("generate run", "query similar run a", "fit story.txt -o new --init run"):
        assert main([*line.split(), "-t", "other.json"]) == 1
        assert "trained with another tokenizer: its ID 256" in capsys.readouterr().err
    mi.BPETokenizer.train(TEXT, 265, base=mi.load_tokenizer("run")).save("larger.json")
    result_of(f"fit story.txt -o new --init run -t larger.json {QUICK}")
    assert mi.MiniGPT.from_pretrained("new").vocab_size == 265


def test_generate_draws_no_id_that_has_no_token(result_of, capsys):
    ranks = {bytes([byte]): byte for byte in range(256)}
    gaps = mi.BPETokenizer(
        "gaps", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens={"<s>": 999}
    )
    gaps.save("tokenizer.json")
    mi.MiniGPT(2000, 8, 8, n_layers=1).save("padded.safetensors")
    new_ids = result_of("generate padded.safetensors a -n 50 -t tokenizer.json")["new_ids"]
    assert len(new_ids) == 50
    assert set(new_ids) <= {*range(256), 999}
    assert main(["generate", "padded.safetensors"]) == 1  # the one beside it may be anyone's
    assert "name one with --tokenizer" in capsys.readouterr().err


def test_control_codes_do_not_reach_a_terminal(result_of, capsys, monkeypatch):
    result_of(f"fit story.txt -o run {TINY} {QUICK}")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["generate", "run", "a\x1b[2J", "-n", "0"]) == 0
    assert capsys.readouterr().out == "a\\x1b[2J\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"fit story.txt -o run {QUICK} {TINY} --vocab-size 260", "another run's tokenizer"),
        (f"fit story.txt -o run {QUICK} --dim 32 --layers 1 --heads 2", "its --dim is 16, not 32"),
        (f"fit story.txt -o new {QUICK} --init run --dim 32", "--init fixes --dim"),
        (f"fit story.txt -o run {QUICK} --model gru", "its --model is gpt, not gru"),
        ("fit story.txt -o new --init run --model gru", "--init fixes --model"),
        ("fit story.txt -o new --model lstm --heads 2", "--heads is only for --model gpt"),
        ("fit story.txt -o new --window 2", "--window is only for --model mlp"),
        ("fit story.txt -o new --init run --context-size 9", "context of 8"),
        ("fit story.txt -o story.txt", "is a file"),
        (f"fit story.txt -o new --dim {10**20}", "too large"),
        ("fit story.txt -o new --steps 0", "steps must be"),
        ("fit story.txt -o new -t run --vocab-size 300", "--vocab-size is for a new tokenizer"),
        ("fit story.txt -o new --context-size 9999", "too few"),
        ("fit story.txt -o new --validation 0.0001", "too little is held out"),
        ("fit empty.txt -o new", "no text"),
        ("fit train.bin -o new", "give --tokenizer"),
        ("generate story.txt", "not safetensors"),
        ("generate run --top-k 0", "--top-k"),
        (f"fit story.txt -o run {QUICK} --init run", "is an input too"),
        ("fit story.txt -o new --accumulation 1000000000", "--accumulation must be"),
        ("fit story.txt -o new --steps 5 --warmup-steps 6", "--warmup-steps must be"),
        ("fit story.txt -o new --dtype uint32", "--dtype is for"),
        ("fit train.bin -o new -t run --special token", "are for text"),
        ("fit train.bin story.txt -o new -t run", "name it alone"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(result_of, capsys, line, message):
    result_of(f"fit story.txt -o run {TINY} {QUICK}")
    Path("empty.txt").touch()
    np.arange(99, dtype=np.uint16).tofile("train.bin")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert main(line.split()) == 1
    assert not Path("new").exists()
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_swapped_tokenizer_is_noticed(result_of, capsys):
    result_of(f"fit story.txt -o run {TINY} {QUICK} --vocab-size 260")
    shutil.move("run/tokenizer.json", "right.json")
    mi.BPETokenizer.train("xyzzy " * 9, 260).save("other.json")
    shutil.copy("other.json", "run/tokenizer.json")
    mi.MiniGPT.from_pretrained("run").save("alone.safetensors")
    for line in (
        "generate run",
        "generate run -t other.json",
        "generate alone.safetensors -t other.json",
        "query similar run a",
        "fit story.txt -o new --init run",
    ):
        assert main(line.split()) == 1
        assert "trained with another tokenizer" in capsys.readouterr().err
    for model in ("run", "alone.safetensors"):
        assert result_of(f"generate {model} the -t right.json")["text"].startswith("the")


def test_a_second_run_on_one_folder_is_refused(capsys):
    with locked("run"):
        assert main(f"fit story.txt -o run {TINY} {QUICK}".split()) == 1
        assert "another run is writing here" in capsys.readouterr().err
    assert not Path("run").exists()


def test_a_run_holds_its_folder_while_it_trains(result_of, monkeypatch):
    evaluate, statuses = mi.MiniGPT.__call__, []

    def interrupted(model, ids):
        if not statuses:
            statuses.append(run_command("fit", "story.txt", "-o", "run", "--steps", 1).returncode)
        return evaluate(model, ids)

    monkeypatch.setattr(mi.MiniGPT, "__call__", interrupted)
    result_of(f"fit story.txt -o run {TINY} {QUICK}")
    assert statuses == [1]
    assert {path.name for path in Path("run").iterdir()} == {"model.safetensors", "tokenizer.json"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("validation", [0, 0.1])
@pytest.mark.parametrize(
    "option",
    ["--learning-rate 1e20", "--learning-rate 1e5", "--learning-rate 1e300", "--weight-decay 1e40"],
)
def test_a_last_step_that_diverges_saves_nothing(capsys, option, validation):
    line = f"fit story.txt -o run {TINY} {option} --steps 1 --warmup-steps 0 --json"
    assert main([*line.split(), "--validation", str(validation)]) == 1
    output = capsys.readouterr()
    assert "diverged at step 1" in output.err
    assert "--learning-rate" in output.err
    assert (output.out, Path("run").exists()) == ("", False)


def test_chat_records_must_say_what_their_special_tokens_are(result_of, capsys):
    mi.BPETokenizer.train("", 257, special_tokens=["<|im_start|>"]).save("chat.json")
    Path("chat.jsonl").write_text('{"text": "<|im_start|>hello"}\n' * 20)
    line = f"fit chat.jsonl -t chat.json {TINY} {QUICK} --validation 0"
    assert main(f"{line} -o run".split()) == 1
    assert "--special token" in capsys.readouterr().err
    assert result_of(f"{line} -o run --special token")["tokens"] == 20 * 6
    assert result_of(f"{line} -o spelled --special text")["tokens"] == 20 * 17


def test_wide_ids_need_their_dtype(result_of, capsys):
    tokenizer = mi.BPETokenizer.train(TEXT, 260)
    tokenizer.save("t.json")
    ids = tokenizer.encode_to_numpy(TEXT)
    Path("tokens").mkdir()
    for split in ("train", "val"):
        ids.tofile(f"tokens/{split}.bin")
    line = f"fit tokens -o run -t t.json {TINY} {QUICK}"
    assert main(line.split()) == 1
    assert "--dtype" in capsys.readouterr().err
    assert result_of(f"{line} --dtype uint32")["tokens"] == len(ids)


def test_more_shards_than_may_be_open_at_once():
    resource = pytest.importorskip("resource")
    mi.BPETokenizer.train("", 257).save("t.json")
    Path("tokens").mkdir()
    for shard in range(1100):
        np.arange(1, 21, dtype=np.uint16).tofile(f"tokens/web_train_{shard:06}.bin")
    result = run_command(
        *f"fit tokens -o run -t t.json {TINY} {QUICK} --json".split(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)),
    )
    assert json.loads(result.stdout)["tokens"] == 1100 * 18


def test_source_code_with_a_manifest_is_text(result_of):
    Path("manifest.json").write_text('{"name": "an app"}')
    Path("app.js").write_text("alert(1);")
    assert result_of(f"fit . -o run {TINY} {QUICK}")["steps"] == 4


def test_a_run_does_not_hide_a_tokenizer_in_another_format(capsys):
    mi.BPETokenizer.train("xyzzy " * 9, 260).save("other.json")
    assert main(["convert", "other.json", "--format", "gpt2", "-o", "pair/"]) == 0
    assert main(f"fit story.txt -o pair {TINY} {QUICK}".split()) == 1
    assert "another run's tokenizer" in capsys.readouterr().err
    assert main(f"fit story.txt -o pair -t pair {TINY} {QUICK}".split()) == 0
