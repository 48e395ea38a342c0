"""What the command line does for every command."""

import json
import warnings

import numpy as np
import pytest

from minigpt_input.cli import count, main
from minigpt_input.cli.output import print_json
from minigpt_input.errors import InputError, MiniGPTWarning, Option


@pytest.mark.parametrize(
    "line",
    [
        "encode -t a -t b",
        "encode -t gpt2 --tokenizer=gpt2",
        "prepare -o a --output b",
        "decode --ids 1 --ids 2",
        "explain --train --vocab-size 300 --vocab-size 400",
        "query similar v.vec oak --count 1 --count 2",
    ],
)
def test_an_option_given_twice_is_a_usage_error(line, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert "may be given only once" in capsys.readouterr().err


def test_errors_and_warnings_name_the_commands_flags(monkeypatch, capsys):
    def run(_):
        for _ in range(2):
            warnings.warn(MiniGPTWarning("try ", Option("workers", 1)), stacklevel=1)
        raise InputError("\x1b; pass ", Option("field", "body"), " or ", Option("no_flag", "x"))

    monkeypatch.setattr(count, "run", run)
    assert main(["count"]) == 1
    assert capsys.readouterr().err.splitlines() == [
        "minigpt-input: try --workers 1",
        r"minigpt-input: error: \x1b; pass --field body or no_flag='x'",
    ]


def test_json_holds_no_nan(capsys):
    print_json({"loss": np.float64("nan"), "more": [(float("inf"), 1.5)], "text": "NaN"})
    printed = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert printed == {"loss": None, "more": [[None, 1.5]], "text": "NaN"}
