"""Property tests for tokenizers and layers, ours or anybody else's.

All but the gradient check needs Hypothesis, which the extra `testing` installs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minigpt_input.testing.gradients import GradientMismatchError as GradientMismatchError
    from minigpt_input.testing.gradients import check_gradients as check_gradients
    from minigpt_input.testing.strategies import id_batches as id_batches
    from minigpt_input.testing.strategies import merge_tables as merge_tables
    from minigpt_input.testing.strategies import tie_heavy_corpora as tie_heavy_corpora
    from minigpt_input.testing.strategies import trained_tokenizers as trained_tokenizers
    from minigpt_input.testing.strategies import tricky_text as tricky_text
    from minigpt_input.testing.tokenizer_checks import TokenizerCheckError as TokenizerCheckError
    from minigpt_input.testing.tokenizer_checks import check_tokenizer as check_tokenizer

# Names load on first use, so that checking gradients works without Hypothesis.
_MODULES = {
    "GradientMismatchError": "gradients",
    "TokenizerCheckError": "tokenizer_checks",
    "check_gradients": "gradients",
    "check_tokenizer": "tokenizer_checks",
    "id_batches": "strategies",
    "merge_tables": "strategies",
    "tie_heavy_corpora": "strategies",
    "trained_tokenizers": "strategies",
    "tricky_text": "strategies",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
