"""Shortcut: merges that Hugging Face lays out as pairs are read as "a b", its older spelling.

Pairs take four lines each, and most of Llama 3's 17 MB. Parsing makes a list and two strings of
each, where one string would do. No JSON string holds a line break, so the layout between the
tokens can be replaced without parsing. Gain: a quarter of the time to load such a file.
"""

_OPENING = b'\n    "merges": [\n      [\n        '
_WITHIN_A_PAIR = b'",\n        "'
_BETWEEN_PAIRS = b"\n      ],\n      [\n        "
_CLOSING = b"\n      ]\n    ]"


def with_merges_as_lines(data: bytes) -> bytes | None:
    """A tokenizer.json with its merges respelled, or None if it has another layout.

    A token that holds a space makes a merge that is refused, so the caller must then read `data`.

    >>> import json
    >>> data = json.dumps({"model": {"merges": [["a", "b"], ["ab", "c"]]}}, indent=2).encode()
    >>> json.loads(with_merges_as_lines(data))
    {'model': {'merges': ['a b', 'ab c']}}
    """
    start, end = data.find(_OPENING), data.rfind(_CLOSING)
    if not 0 <= start < end:
        return None
    pairs = data[start + len(_OPENING) : end]
    lines = pairs.replace(_BETWEEN_PAIRS, b",").replace(_WITHIN_A_PAIR, b" ")
    if b"\n" in lines:  # something else lies among them
        return None
    return b"".join([data[:start], b'"merges": [', lines, b"]", data[end + len(_CLOSING) :]])
