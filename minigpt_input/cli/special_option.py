"""The option that says what a special token's text means in a corpus."""

import argparse

from minigpt_input.data.special_spellings import SPECIAL_CHOICES


def add_special_option(
    parser: argparse.ArgumentParser,
    default_help: str = "as text, but stop if most of the first documents hold one",
) -> None:
    parser.add_argument(
        "--special",
        choices=SPECIAL_CHOICES,
        help="encode a special token's text, such as <|im_start|>, as that token or as ordinary "
        f"text (default: {default_help})",
    )
