"""SentencePiece models, real and made up, and texts that try them."""

import functools
import io
from importlib.resources import files

from hypothesis import strategies as st

from tests.support import corpus_text

MISTRAL_MODELS = [
    "tokenizer.model.v1",
    "mistral_instruct_tokenizer_240216.model.v2",
    "mistral_instruct_tokenizer_240323.model.v3",
    "mistral_instruct_tokenizer_241114.model.v7",
    "mistral_instruct_tokenizer_241114.model.v7m1",
]
FRAGMENTS = [
    *[
        " ",
        "  ",
        " " * 15,
        "▁",
        "▁▁",
        "\n",
        "\t",
        "\r\n",
        "\0",
        "the",
        " the",
        "in",
        "a",
        "b",
        "12",
    ],
    *["<s>", "</s>", "<unk>", "<0x41>", "[REF]", "[/REF]", "[INST]", "[REFERENCE_DOC_1]", "> </"],
    *["é", "e\u0301", "中文", "𠀀", "🙂", "ก", "\ufffd", "ﬁ", "Ａ", "\u3000", "\xa0", "<tag>"],
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=12).map("".join)


def mistral_path(name="tokenizer.model.v1"):
    return files("mistral_common") / "data" / name


@functools.cache
def trained_model(**settings):
    """The content of a small .model, as sentencepiece itself trains it."""
    import sentencepiece

    model = io.BytesIO()
    settings["user_defined_symbols"] = list(settings.get("user_defined_symbols", ()))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus_text("prose")[:30_000].splitlines()),
        model_writer=model,
        minloglevel=2,
        num_threads=1,
        **{"model_type": "bpe", "vocab_size": 600, "normalization_rule_name": "identity"}
        | settings,
    )
    return model.getvalue()


def made_up_model(scores, **types):
    """A model with `scores` for its normal pieces. `types` gives further pieces their type."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto()
    model.trainer_spec.model_type = "BPE"
    model.normalizer_spec.remove_extra_whitespaces = False
    model.pieces.add(piece="<unk>", type="UNKNOWN")
    for piece, score in scores.items():
        model.pieces.add(piece=piece, score=score)
    for piece, kind in types.items():
        model.pieces.add(piece=piece, type=kind)
    return model.SerializeToString()


def on_every_route(tokenizer, text, **options):
    """The IDs, once the short route, the arrays and a stream have agreed on them."""
    ids = tokenizer.encode(text, **options)
    assert tokenizer.encode_ragged(iter([text]), **options).tolist() == [ids]
    streamed = tokenizer.encode_stream(iter(text), **options)
    assert [each for array in streamed for each in array.tolist()] == ids
    return ids
