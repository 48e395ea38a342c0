import json
import pickle
import shutil

import pytest

import minigpt_input as mi
from minigpt_input.errors import FormatError, InputError, MiniGPTWarning
from minigpt_input.formats.roles import settings_of
from tests.formats.character_models import trained_model
from tests.formats.samples import hub_file, write_json
from tests.support import corpus_text, run_command

SMOLLM, ROBERTA = "HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/roberta-base"
STORY = "It's 2024, and we've 1,234,567 low, lower and lowest   things to measure.\n\nFine? " * 20
CHAT = [{"role": "user", "content": "Hi"}]


def trained(size=300, **options):
    return mi.BPETokenizer.train(STORY, size, **options)


def with_config(folder, tokenizer=None, **config):
    """A folder as a model's makers publish it. Its IDs end at 299."""
    (tokenizer or trained(special_tokens=["<s>", "</s>"])).save(folder / "tokenizer.json")
    write_json(folder / "tokenizer_config.json", config)
    return folder


def auto_tokenizer(source):
    transformers = pytest.importorskip("transformers")
    return transformers.AutoTokenizer.from_pretrained(source)


def roles(tokenizer):
    if isinstance(tokenizer, mi.BPETokenizer | mi.WordTokenizer):
        return tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id
    return tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id


def assert_agree(ours, theirs):
    text = f"{corpus_text('prose')[:3000]} {STORY} {' x '.join(sorted(ours.special_tokens_set))}"
    assert ours.encode(text, allowed_special="all") == theirs.encode(text, add_special_tokens=False)
    assert roles(ours) == roles(theirs)
    assert ours.n_vocab == len(theirs)


@pytest.mark.parametrize(
    "model", [SMOLLM, ROBERTA, "openai-community/gpt2", "EleutherAI/pythia-70m"]
)
def test_a_model_survives_loading_and_saving(model, tmp_path):
    shutil.copy(hub_file(model, "config.json"), tmp_path)
    ours, original = mi.load_tokenizer(model), auto_tokenizer(model)
    ours.save(tmp_path)
    again = auto_tokenizer(tmp_path)
    assert_agree(ours, again)
    assert roles(again) == roles(original)
    assert again.chat_template == original.chat_template
    assert again.model_max_length == original.model_max_length
    texts = ["Hello there, world", "Hello"]
    assert again(texts).input_ids == original(texts).input_ids
    if ours.pad_id is not None:
        padded = original(texts, padding=True, add_special_tokens=False).input_ids
        assert ours.encode_padded(texts)[0].tolist() == padded


@pytest.mark.parametrize(("bos", "eos"), [(True, False), (True, True), (False, False)])
def test_a_sentencepiece_folder_keeps_its_bos_and_eos(bos, eos, tmp_path):
    pytest.importorskip("sentencepiece")
    (source := tmp_path / "source").mkdir()
    (source / "tokenizer.model").write_bytes(trained_model(byte_fallback=True))
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": bos, "add_eos_token": eos}
    write_json(source / "tokenizer_config.json", config)
    ours = mi.load_tokenizer(source)
    ours.save(f"{tmp_path}/saved/")
    original, again = auto_tokenizer(source), auto_tokenizer(tmp_path / "saved")
    assert again("a b").input_ids == ours.encode("a b", bos=bos, eos=eos)
    assert again("a b", "the").input_ids == original("a b", "the").input_ids


@pytest.mark.parametrize("special_tokens", [["<|endoftext|>"], []])
@pytest.mark.parametrize(("format", "pattern"), [("json", "cl100k"), ("gpt2", "gpt2")])
def test_transformers_opens_a_trained_tokenizer(format, pattern, special_tokens, tmp_path):
    write_json(tmp_path / "config.json", {"model_type": "gpt2"})
    ours = trained(pattern=pattern, special_tokens=special_tokens)
    ours.save(tmp_path, format)
    assert_agree(ours, auto_tokenizer(tmp_path))
    assert roles(mi.load_tokenizer(tmp_path)) == (
        None,
        ours.n_vocab - 1 if special_tokens else None,
        None,
    )


def test_transformers_opens_a_word_tokenizer(tmp_path):
    ours = mi.WordTokenizer.train(STORY, bos_token="[BOS]", eos_token="[EOS]", pad_token="[PAD]")
    ours.save(tmp_path)
    assert_agree(ours, auto_tokenizer(tmp_path))


def test_what_transformers_saves_loads(tmp_path):
    trained().save(tmp_path)
    theirs = auto_tokenizer(tmp_path)
    theirs.add_special_tokens({"pad_token": "[PAD]", "bos_token": "<s>"})
    theirs.chat_template = "{{ messages[0].content }}!"
    theirs(["a", "low lower"], truncation=True, max_length=2, padding=True)
    theirs.save_pretrained(tmp_path / "theirs")
    ours = mi.load_tokenizer(tmp_path / "theirs")
    assert_agree(ours, theirs)
    ours.save(tmp_path / "alone.json")
    mi.load_tokenizer(tmp_path / "alone.json").save(f"{tmp_path}/again/")
    assert auto_tokenizer(tmp_path / "again").apply_chat_template(CHAT, tokenize=False) == "Hi!"


def test_tokens_that_only_the_configuration_lists(tmp_path):
    listed = {"300": {"content": "<a>", "special": True}, "301": {"content": "<think>"}}
    with_config(
        tmp_path,
        tokenizer_class="PreTrainedTokenizerFast",
        added_tokens_decoder=listed,
        eos_token={"__type": "AddedToken", "content": "</s>"},
        pad_token="<pad>",
        additional_special_tokens=["<b>"],
    )
    ours = mi.load_tokenizer(tmp_path)
    assert_agree(ours, auto_tokenizer(tmp_path))
    assert ours.encode("<think>") == [301] and ours.eot_token == 299
    assert mi.load_tokenizer(tmp_path / "tokenizer.json").fingerprint == ours.fingerprint
    shutil.copy(tmp_path / "tokenizer.json", tmp_path / "other.json")
    assert mi.load_tokenizer(tmp_path / "other.json").n_vocab == 300


def test_the_older_files_stand_in(tmp_path):
    with_config(tmp_path, eos_token="<s>")
    write_json(tmp_path / "special_tokens_map.json", {"eos_token": "</s>", "pad_token": "[P]"})
    write_json(tmp_path / "added_tokens.json", {"[P]": 300})
    assert roles(mi.load_tokenizer(tmp_path)) == (None, 299, 300)


def test_the_pipeline_and_the_ids_of_tokenizer_json_win(tmp_path):
    listed = {"299": {"content": "<renamed>"}}
    with_config(tmp_path, add_prefix_space=True, added_tokens_decoder=listed)
    with pytest.warns(MiniGPTWarning, match=r"config.json, line \d+: .*ID 299 is that of b'</s>'"):
        loaded = mi.load_tokenizer(tmp_path)
    assert loaded.fingerprint == trained(special_tokens=["<s>", "</s>"]).fingerprint


@pytest.mark.parametrize(
    "config",
    [{"eos_token": 7}, {"added_tokens_decoder": {"x": {"content": "<x>"}}}, {"pad_token": {}}],
)
def test_a_damaged_configuration_is_named(config, tmp_path):
    with pytest.raises(
        FormatError, match=rf"tokenizer_config.json, line \d+: {next(iter(config))}"
    ):
        mi.load_tokenizer(with_config(tmp_path, **config))


def test_tokens_stored_before_the_configuration_was_read_still_match(tmp_path):
    plain = trained()
    (text := tmp_path / "story.txt").write_text(STORY)
    stored = mi.prepare(text, plain, tmp_path / "tokens")[:].tolist()
    (model := tmp_path / "model").mkdir()
    loaded = mi.load_tokenizer(with_config(model, plain, pad_token="<pad>"))
    assert loaded.n_vocab == plain.n_vocab + 1
    for tokenizer in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert mi.open_tokens(tmp_path / "tokens", tokenizer)[:].tolist() == stored
    assert mi.prepare(text, loaded, tmp_path / "tokens")[:].tolist() == stored
    with pytest.raises(InputError, match="another tokenizer"):
        mi.open_tokens(tmp_path / "tokens", loaded.truncated(280))


def test_prepare_ends_documents_with_eos_and_says_so(tmp_path):
    (model := tmp_path / "model").mkdir()
    (tmp_path / "a.txt").write_text("low")
    with_config(model, eos_token="</s>")
    printed = run_command("prepare", "a.txt", "-t", "model", "-o", "tokens", cwd=tmp_path).stdout
    assert b"ends with </s> (ID 299)" in printed
    tokens = mi.open_tokens(tmp_path / "tokens")
    assert tokens[:].tolist()[-1] == tokens.tokenizer.eos_id == 299


def test_saving_the_same_tokenizer_keeps_the_folders_settings(tmp_path):
    with_config(tmp_path, trained(), chat_template="T", custom=1)
    trained().save(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    assert (config["chat_template"], config["custom"]) == ("T", 1)


def test_another_tokenizer_is_never_loaded_with_leftover_settings(tmp_path):
    with_config(tmp_path, pad_token="<pad>", chat_template="T")
    write_json(tmp_path / "special_tokens_map.json", {"bos_token": "<old>"})
    other = trained(280, special_tokens=[])
    with pytest.raises(InputError, match="add the token"):
        other.save(tmp_path / "tokenizer.json")
    other.save(tmp_path)
    loaded = mi.load_tokenizer(tmp_path)
    assert loaded.fingerprint == other.fingerprint and settings_of(loaded.vocabulary) == {}
    (tmp_path / "chat_template.jinja").write_text("T")
    with pytest.raises(InputError, match=r"chat_template\.jinja"):
        trained().save(tmp_path)


def test_robertas_pair_has_robertas_roles_although_it_holds_endoftext():
    for name in ("merges.txt", "tokenizer_config.json"):
        hub_file(ROBERTA, name)
    assert roles(mi.load_tokenizer(hub_file(ROBERTA, "vocab.json"))) == (0, 2, 1)
