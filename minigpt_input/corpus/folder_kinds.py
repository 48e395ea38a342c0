"""What a folder holds: a data set with its side files, source code, or another mix."""

import os
import re
from collections.abc import Sequence

from minigpt_input.corpus.sources import Source

RECORD_SUFFIXES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
}

_SIDE_FILE = re.compile(
    r"""
    (readme | licen[cs]e | copying | notice | citation | changelog)
        ([-_.][\w.-]*\.(md|txt|rst) | [-_][\w-]*(\.\d+)? | \.(md|txt|rst|cff|bib))?
    | (dataset_infos? | dataset_dict | dataset-metadata | datapackage | croissant)\.json
    | _[^.]*                                           # Spark's _SUCCESS, _common_metadata, ...
    | (md5|sha\d+|check)sums?(\.txt)? | .*\.(md5|sha\d+|crc)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SIDE_FOLDERS = {"_delta_log", "_spark_metadata", "_temporary"}
_SUFFIX_OF_DATA = re.compile(r"|\.(txt|text|log|dat|data|jl|\d+)")  # any other may be code's


def is_side_file(source: Source) -> bool:
    *folders, name = source.name.removeprefix(source.found_by).split(os.sep)
    return bool(_SIDE_FILE.fullmatch(name)) or not _SIDE_FOLDERS.isdisjoint(folders)


def side_files(found: Sequence[Source], expects_records: bool) -> list[Source]:
    """The files that only describe the others, if those are all files of records."""
    sides: list[Source] = []
    for source in found:
        if is_side_file(source):
            sides.append(source)
        elif not (expects_records or source.suffix in RECORD_SUFFIXES):
            return []
    return sides if len(sides) < len(found) else []


def is_source_code(found: Sequence[Source]) -> bool:
    """Whether some file is neither data nor a side file, as `main.py` and `index.html` are."""
    return any(
        source.suffix not in RECORD_SUFFIXES
        and not _SUFFIX_OF_DATA.fullmatch(source.suffix)
        and not is_side_file(source)
        for source in found
    )
