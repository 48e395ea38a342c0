"""Property tests for tokenizers and layers, ours or anybody else's.

The strategies need Hypothesis, which the extra `testing` installs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minigpt_input.testing.findings import Coverage as Coverage
    from minigpt_input.testing.findings import TokenizerCheckError as TokenizerCheckError
    from minigpt_input.testing.gradients import GradientMismatchError as GradientMismatchError
    from minigpt_input.testing.gradients import check_gradients as check_gradients
    from minigpt_input.testing.strategies import id_batches as id_batches
    from minigpt_input.testing.strategies import merge_tables as merge_tables
    from minigpt_input.testing.strategies import tie_heavy_corpora as tie_heavy_corpora
    from minigpt_input.testing.strategies import trained_tokenizers as trained_tokenizers
    from minigpt_input.testing.strategies import tricky_text as tricky_text
    from minigpt_input.testing.tokenizer_checks import check_tokenizer as check_tokenizer
    from minigpt_input.testing.trainer_checks import check_trainer as check_trainer

# Names load on first use, so that the checks work without Hypothesis.
_MODULES = {
    "Coverage": "findings",
    "GradientMismatchError": "gradients",
    "TokenizerCheckError": "findings",
    "check_gradients": "gradients",
    "check_tokenizer": "tokenizer_checks",
    "check_trainer": "trainer_checks",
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
