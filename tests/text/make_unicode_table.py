"""Writes minigpt_input/text/unicode_16.txt. Run: python -m tests.text.make_unicode_table"""

from itertools import groupby

import unicodedata2

from minigpt_input.text.unicode import CODE_POINTS, TABLE_PATH

# Unicode's White_Space property is the separators (Z) and these control codes.
WHITE_CONTROLS = "\t\n\x0b\x0c\r\x85"
CLASSES = {
    "Lu": "upper", "Lt": "upper", "Ll": "lower", "Lm": "caseless", "Lo": "caseless",
    "Mn": "mark", "Mc": "mark", "Me": "mark", "Nd": "number", "Nl": "number", "No": "number",
    "Zs": "white", "Zl": "white", "Zp": "white", "Cn": "unassigned",
}  # fmt: skip


def class_of(code_point):
    if chr(code_point) in WHITE_CONTROLS:
        return "white"
    return CLASSES.get(unicodedata2.category(chr(code_point)), "other")


def table_text():
    assert unicodedata2.unidata_version == "16.0.0"
    runs = groupby(range(CODE_POINTS), class_of)
    return "".join(f"{next(code_points)} {name}\n" for name, code_points in runs)


if __name__ == "__main__":
    with open(TABLE_PATH, "w", newline="") as file:
        file.write(table_text())
