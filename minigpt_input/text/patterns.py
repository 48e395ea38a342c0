"""The named split patterns, spelled exactly as tiktoken spells them."""

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"

PATTERNS = {
    "gpt2": "|".join([
        r"'(?:[sdmt]|ll|ve|re)",  # an English contraction
        r" ?\p{L}++",  # letters, with the space before them
        r" ?\p{N}++",  # digits
        r" ?[^\s\p{L}\p{N}]++",  # anything else but whitespace
        r"\s++$",  # whitespace at the end of the text
        r"\s+(?!\S)",  # whitespace, leaving its last character to what follows
        r"\s",
    ]),
    "cl100k": "|".join([
        r"'(?i:[sdmt]|ll|ve|re)",  # a contraction in any case
        r"[^\r\n\p{L}\p{N}]?+\p{L}++",  # letters, with one space or sign before them
        r"\p{N}{1,3}+",  # up to three digits
        r" ?[^\s\p{L}\p{N}]++[\r\n]*+",  # signs, with the line ends after them
        r"\s++$",
        r"\s*[\r\n]",  # whitespace up to its last line end
        r"\s+(?!\S)",
        r"\s",
    ]),
    "o200k": "|".join([
        f"{_PREFIX}{_UPPER}*{_LOWER}+{_CONTRACTION}",  # a word that ends in lower case
        f"{_PREFIX}{_UPPER}+{_LOWER}*{_CONTRACTION}",  # a word in capitals
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n/]*",  # signs, with the line ends and slashes after them
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    ]),
}  # fmt: skip

# Other spellings in wide use. The first means the same as "gpt2". The other two differ from
# "cl100k" in whitespace at the end of a text, and Qwen's takes digits one at a time.
GPT2_ORIGINAL = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN = LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}")
# minbpe's and rustbpe's default, which means the same as LLAMA3.
GPT4_ORIGINAL = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
)
