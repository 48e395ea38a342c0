"""The real engines, and seeded random patterns to try on them."""

import random
from contextlib import suppress

import pytest

tiktoken = pytest.importorskip("tiktoken")
tokenizers = pytest.importorskip("tokenizers")

ALPHABET = "aaabbAsSkKiI11  \n\n\r\t-_.]&{}éÉßſKİıͅ²½中あ\u200d\u0378\xad\U0001f600\U00011de0"


def words(listed):
    return listed.split()


CHARACTERS = [*"aabbAskiI1 _&}]éßſİıͅ中", *words(r"\n \r \. \- \x41 \x{e9} \u00df")]
CLASSES = words(r"""
    \d \D \s \S \w \W \h \H \p{L} \P{L} \p{Lu} \P{Ll} \p{^N} \p{M} \p{Han} \p{Greek} \p{Word}
    \p{Cn} \p{Graph} \P{Print} \p{Alnum} \p{Lower} \p{Punct} \p{Emoji} \pL \p{IsHan} \p{scx=Hira}
    \p{XDigit}
""")
IN_SETS = words(r"a-z A-Z 0-9 à-ÿ - && && -- ~~ ^ | [:alpha:] [:^upper:] [:punct:] [:word:] \b")
ANCHORS = words(r"^ $ \A \z \Z \b \B \< \> \b{end-half}")
OTHERS = [*words(r". . \N \O \R \1 \1 \k<n> { {e} {,} [:alpha:] (?#c) # [\s\S]"), "\n"]
FLAGS = words("i i i m s x U R mR -i is")
GROUPS = words("( ( (?: (?: (?: (?> (?= (?! (?<= (?<! (?<n>")
REPEATS = words("? * + + + {2} {1,2} {,2} {2,} {1} {0}")


def random_set(rng, depth):
    kinds = [CHARACTERS, CLASSES, IN_SETS]
    members = [
        random_set(rng, depth - 1)
        if depth and rng.random() < 0.15
        else rng.choice(rng.choice(kinds))
        for _ in range(rng.randint(1, 4))
    ]
    return f"[{rng.choice(['', '', '^'])}{''.join(members)}]"


def random_item(rng, depth):
    kind = rng.choices(range(7), [8, 4, 3, 2, 2, 5 * bool(depth), 1])[0]
    if kind == 6:
        return f"(?{rng.choice(FLAGS)})"
    if kind == 5:
        opening = rng.choice(GROUPS) if rng.random() < 0.75 else f"(?{rng.choice(FLAGS)}:"
        atom = f"{opening}{random_pattern(rng, depth - 1)})"
    elif kind == 2:
        atom = random_set(rng, 1)
    else:
        atom = rng.choice({0: CHARACTERS, 1: CLASSES, 3: ANCHORS, 4: OTHERS}[kind])
    if atom in ANCHORS or rng.random() < 0.55:
        return atom
    return atom + rng.choice(REPEATS) + rng.choice(["", "", "", "", "?", "+", "+", "?+"])


def random_pattern(rng, depth=2):
    return "|".join(
        "".join(random_item(rng, depth) for _ in range(rng.choice([1, 1, 2, 2, 3])))
        for _ in range(rng.choice([1, 1, 2, 3]))
    )


def random_cases(seed, count):
    """Patterns that match every character, each with texts that favour its own characters."""
    rng = random.Random(seed)
    for _ in range(count):
        pattern = rng.choice(["", "", "", "(?i)"]) + random_pattern(rng)
        own = [character for character in pattern if character in ALPHABET] or "a"
        alphabets = [ALPHABET, own, [*own, *"\n a1"], rng.sample(ALPHABET, 4)] * 2
        texts = ["".join(rng.choices(alphabet, k=rng.randint(1, 12))) for alphabet in alphabets]
        yield rf"(?:{pattern})|[\s\S][\s\S]?", texts


def tiktoken_pieces(pattern, texts):
    """With every stretch of the texts a token, the tokens are the pieces. None where it fails."""
    tokens = {bytes([byte]) for byte in range(256)}
    for text in texts:
        tokens |= {text[start:end].encode() for end in range(len(text) + 1) for start in range(end)}
    ranks = {token: rank for rank, token in enumerate(tokens)}
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    results = [None] * len(texts)
    for index, text in enumerate(texts):
        with suppress(BaseException):  # an empty match makes it panic
            pieces = encoding.decode_tokens_bytes(encoding.encode_ordinary(text))
            results[index] = [piece.decode() for piece in pieces]
    return results


def oniguruma_pieces(pattern, texts):
    step = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated")
    return [[piece for piece, _ in step.pre_tokenize_str(text)] for text in texts]
