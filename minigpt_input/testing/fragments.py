"""Short strings on which tokenizers go wrong. Searches and strategies build texts from them."""

from collections.abc import Sequence

# What split patterns tell apart. Within a kind, the simplest comes first: shrinking moves that way.
KINDS: dict[str, Sequence[str]] = {
    "letters": ["a", "b", "s", "e", "A", "B", "S", "é", "É", "я", "Я", "ß", "\U0001d400"],
    "words": [" the", "ing", "low", "HTTP", "camelCase", "XMLHttp", "iOS", " I", "naïve"],
    "spaces": [" ", "  ", "\t", "\xa0", "\u3000", "\u2003", "\u1680", "\x0b", "\x0c"],
    "line ends": ["\n", "\n\n", "\r", "\r\n", " \n", "\n ", "\x85", "\u2028", "\u2029"],
    "not quite spaces": ["\x1c", "\x1d", "\x1e", "\x1f", "\u200b", "\u180e", "\ufeff"],
    "contractions": ["'", "'s", "'t", "'d", "'m", "'ll", "'ve", "'re", "'l", "'v", "'r", "''"],
    "odd contractions": ["'S", "'T", "'D", "'M", "'LL", "'lL", "'Ve", "'VE", "'rE", "'RE"],
    "not quite contractions": ["’s", "'ſ", "ſ"],
    "numbers": ["0", "7", "12", "123", "1234", "²", "½", "Ⅷ", "٣", "\U0001d7d8"],
    "punctuation": [".", "/", "//", "!", "-", "_", "<", "|", "\\", "€", "\x00", "\x7f", "\ufffd"],
    "marks": ["\u0301", "\u0300", "\u093e", "\u20dd", "\ufe0f"],
    # Caseless, title-case and modifier letters, and two that Unicode 17 classes anew.
    "other letters": ["中", "あ", "한", "א", "ǅ", "ʰ", "ー", "İ", "\u212a", "\u0295", "\u088f"],
    "emoji": ["😀", "👍🏽", "👩\u200d💻", "🇳🇿", "\U0010ffff"],
}
SURROGATES = ["\ud800", "\udc00", "\ud83d\ude00", "\ude00\ud83d"]

# A tokenizer that uses one of these inside may mistake the user's text for its own mark.
MARKERS = (
    *("▁", "Ġ", "Ċ", "Ā", "##", "</w>", "@@", "<0x41>", "<0x0A>", "\ue000", "\uffff", "␣", "·"),
    *("\\n", "\\x00", "\\u0041", "&amp;", "%20", "%s", "{0}", "$1", "\\1", '"', "#", "\x01"),
    *("&lt;", "&#39;", "&nbsp;", "\\t", "\\\\", "<0xE2>", "<w>", "<sp>", "\x02", "\u2047"),
)
# What cleaning up changes: Unicode's normal forms, case, and the space before punctuation.
CLEANED_UP = (
    *("e\u0301", "\u1100\u1161", "ﬁ", "Ａ", "\u212b", "ΟΣ", "ς", "ı", "\xad", "\u202e", "…", "“"),
    *(" .", " ,", " ?", " n't", " 's", " ' ", "--", "...", "\x1b[0m", "\x08", "\x1a", "-\n"),
    *("3.14", "1,000", "007", "http://a.b/c?d=e", "a@b.c", "<b>", "</b>", "    ", "None", "null"),
)
SPECIAL_SPELLINGS = (
    *("<|endoftext|>", "<|endofprompt|>", "<|fim_prefix|>", "<|im_start|>", "<|im_end|>"),
    *("<|begin_of_text|>", "<|eot_id|>", "<|unk|>", "<|pad|>", "<s>", "</s>", "<unk>", "<pad>"),
    *("<mask>", "<bos>", "<eos>", "<UNK>", "<PAD>", "<BOS>", "<EOS>", "<extra_id_0>"),
    *("[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]", "[INST]", "[/INST]"),
)
