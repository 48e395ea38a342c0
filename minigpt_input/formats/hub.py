"""The files of a model, from a folder or from the Hugging Face hub."""

import os
import re
import warnings
from pathlib import Path

from minigpt_input.errors import DownloadError, InputError, MiniGPTWarning, needs_extra
from minigpt_input.files import StrPath, note_input
from minigpt_input.files.results import TOKENIZER_CONFIG
from minigpt_input.formats.downloads import is_offline

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_NOT_FOUND = 404
_FILE_SUFFIXES = (".json", ".txt", ".bpe", ".tiktoken", ".model", ".safetensors")


def is_hub_id(source: StrPath) -> bool:
    """Whether `source` may be asked of the hub. What looks like a mistyped path never is.

    >>> is_hub_id("EleutherAI/pythia-70m"), is_hub_id("run/tokenizer.json"), is_hub_id("./run")
    (True, False, False)
    """
    return (
        isinstance(source, str)
        and _HUB_ID.fullmatch(source) is not None
        and not source.lower().endswith(_FILE_SUFFIXES)
        and not os.path.exists(source.partition("/")[0])
    )


def model_file(source: StrPath, filename: str) -> Path:
    """The path of `filename` in a folder or a hub repository, downloaded if need be."""
    if (path := find_model_file(source, filename)) is None:
        raise InputError(f"{source} holds no {filename}")
    note_input(path)
    return path


def find_config_file(source: StrPath, filename: str) -> Path | None:
    """Like `find_model_file`, but a vocabulary that is cached still loads without the hub."""
    try:
        return find_model_file(source, filename)
    except DownloadError as error:
        # Offline, the cache seldom knows that a repository lacks one of the rarer files.
        if filename == TOKENIZER_CONFIG or not is_offline():
            problem = f"special tokens or settings may be missing: {error}"
            warnings.warn(MiniGPTWarning(problem), stacklevel=2)
        return None


def find_model_file(source: StrPath, filename: str) -> Path | None:
    """Like `model_file`, but None if the folder or the repository has no such file."""
    if os.path.isdir(source):
        path = Path(source, filename)
        return path if path.exists() else None
    if not is_hub_id(source):
        raise InputError(f"{source} is neither a folder nor a hub id such as openai-community/gpt2")

    with needs_extra("hub"):
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        return Path(hf_hub_download(os.fspath(source), filename))
    except errors.RemoteEntryNotFoundError:
        return None
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise DownloadError(
            f"the hub has no repository {source} that you may read, and no folder has that name; "
            "check the spelling, or set HF_TOKEN if it is private or gated"
        ) from error
    except Exception as error:  # the client lets its HTTP library's own errors through
        if not isinstance(try_to_load_from_cache(os.fspath(source), filename), str | None):
            return None  # the cache remembers that the repository has no such file
        if getattr(getattr(error.__cause__, "response", None), "status_code", None) == _NOT_FOUND:
            return None  # a mirror's answer, without the header that the client looks for
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise DownloadError(
            f"{source} is no folder here, and its {filename} cannot be had from the hub: {reason}. "
            "Check the spelling. To work offline, save its files in a folder and give that path"
        ) from error
