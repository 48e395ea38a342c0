"""Writing files so that nothing is lost: not to a crash, a second run or a slip of the hand."""

from minigpt_input.files.atomic import PARTIAL_SUFFIX, atomic_writer, write_atomically
from minigpt_input.files.guard import forget_input, guarding, note_input, plan_output, unguarded
from minigpt_input.files.locks import locked
from minigpt_input.files.paths import StrPath, file_in

__all__ = [
    "PARTIAL_SUFFIX",
    "StrPath",
    "atomic_writer",
    "file_in",
    "forget_input",
    "guarding",
    "locked",
    "note_input",
    "plan_output",
    "unguarded",
    "write_atomically",
]
