"""The NFC normaliser, as Hugging Face applies it."""

import re
import unicodedata

# Its tables are those of Unicode 9. These later characters neither move nor combine there.
_INERT = """
    7FD 897-89F 8CA-8D3 9FE C3C D3B-D3C EBA 1715 1ABF-1ACE 1DF6-1DFA A82C 105C9 105D2 105DA 105E4
    10D24-10D27 10D69-10D6D 10EAB-10EAC 10EFD-10EFF 10F46-10F50 10F82-10F85 11070 1133B 11380-113E2
    1145E 11839-1183A 11930-11943 119E0 11A34 11A47 11A99 11D42 11D44-11D45 11D97 11F41-11F42
    1611E-1612F 16D63-16D6A 16FF0-16FF1 1E08F 1E130-1E136 1E2AE 1E2EC-1E2EF 1E4EC-1E4EF 1E5EE-1E5EF
"""
_INERT_RUN = "([{}]+)".format(re.sub(r"\s*(\w+)\s*", lambda code: chr(int(code[1], 16)), _INERT))


def nfc(text: str) -> str:
    """
    >>> nfc("e\\u0301") == "\\xe9"
    True
    """
    if unicodedata.is_normalized("NFC", text):
        return text
    parts = re.split(_INERT_RUN, text)
    parts[::2] = [unicodedata.normalize("NFC", part) for part in parts[::2]]
    return "".join(parts)
