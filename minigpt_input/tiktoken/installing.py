"""Standing in for tiktoken in code that somebody else wrote."""

import sys
import warnings

from minigpt_input.errors import MiniGPTWarning

_OURS = __name__.rpartition(".")[0]


def install() -> None:
    """From now on, `import tiktoken` and imports of its submodules give ours, in this process."""
    if sys.modules.get("tiktoken") not in (None, sys.modules[_OURS]):
        warnings.warn(
            MiniGPTWarning(
                "tiktoken was imported already, and code that holds it keeps it; "
                "call install() before importing that code"
            ),
            stacklevel=2,
        )
    # Each submodule needs its own entry, or Python would run its file again under the new name.
    for submodule in ("", ".core", ".load", ".model", ".registry"):
        sys.modules[f"tiktoken{submodule}"] = sys.modules[f"{_OURS}{submodule}"]
