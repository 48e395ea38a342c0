"""The split patterns of well-known models, for the benchmark of splitting and for the tests."""

from minigpt_input.text.patterns import (
    GPT2_ORIGINAL,
    GPT4_ORIGINAL,
    PATTERNS,
    QWEN,
    resolve_pattern,
)

_O200K = PATTERNS["o200k"]

ONE_STEP = {
    **PATTERNS,
    "gpt2-original": GPT2_ORIGINAL,
    "nanochat": GPT4_ORIGINAL.replace("{1,3}", "{1,2}"),
    "tekken": _O200K.replace("(?i:'s|'t|'re|'ve|'m|'ll|'d)?", "").replace("{1,3}", ""),
    "qwen3.5": QWEN.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s", r"[^\s\p{M}"),
    "kimi": r"[\p{Han}]+|" + _O200K.replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]").replace("/]", "]"),
    "digits-from-right": resolve_pattern("digits-from-right"),
}

# DeepSeek V3 applies these one after another, and keeps the text between their matches.
DEEPSEEK = (
    r"\p{N}{1,3}",
    "[一-龥぀-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
    r"|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
)
