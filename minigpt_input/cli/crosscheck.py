"""Check the embedding's outputs, gradients and optimiser steps against torch.

It makes its own tables and IDs, so it needs no network and no files. An error is the largest gap
as a share of the largest value. The exit status is 1 if one is above its tolerance.

examples:
  minigpt-input crosscheck
  minigpt-input crosscheck --device cuda --vocab-size 50257 --dim 768 --context-size 1024
"""

import argparse
import math
from dataclasses import asdict

from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.errors import InputError
from minigpt_input.nn import InputEmbedding
from minigpt_input.nn.positions import POSITION_SCHEMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", default="cpu", help=f"cpu, cuda or cuda:N {DEFAULT}")
    add("--vocab-size", type=int, default=8192, help=f"rows of the token table {DEFAULT}")
    add("--dim", type=int, default=256, help=f"width of a vector {DEFAULT}")
    add("--context-size", type=int, default=256, help=f"tokens in a sequence {DEFAULT}")
    add("--batch-size", type=int, default=8, help=f"sequences in the batch {DEFAULT}")
    add("--positions", choices=POSITION_SCHEMES, default="learned", help=DEFAULT)
    add("--dropout", type=float, default=0.0, help=f"share of the values dropped {DEFAULT}")
    add("--dtype", choices=("float32", "float64"), default="float32", help=DEFAULT)
    add("--seed", type=int, default=0, help=f"of the tables, IDs and upstream values {DEFAULT}")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from minigpt_input.torch_backend import cross_check, find_device

    if arguments.device.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"--device must be cpu, cuda or cuda:N, not {arguments.device!r}")
    device = find_device(arguments.device)
    embedding = InputEmbedding(
        arguments.vocab_size,
        arguments.dim,
        arguments.context_size,
        arguments.positions,
        dropout=arguments.dropout,
        dtype=arguments.dtype,
        seed=arguments.seed,
    )
    result = cross_check(
        embedding, None, device, batch_size=arguments.batch_size, seed=arguments.seed
    )
    if arguments.json:
        stages = [
            # JSON has no way to write NaN or infinity.
            asdict(each)
            | {"error": each.error if math.isfinite(each.error) else None, "passed": each.passed}
            for each in result.comparisons
        ]
        print_json({"device": result.device, "passed": result.passed, "comparisons": stages})
    else:
        rows = [
            (
                each.stage,
                "ok" if each.passed else "MISMATCH",
                f"{each.error:.1e}",
                f"{each.tolerance:.0e}",
                f"{each.numpy_seconds * 1e3:.2f}",
                f"{each.torch_seconds * 1e3:.2f}",
            )
            for each in result.comparisons
        ]
        print_table(("stage", "result", "error", "tolerance", "NumPy ms", "torch ms"), rows, 2)
        print(f"NumPy {'agrees' if result else 'DISAGREES'} with torch on {result.device}.")
    return 0 if result else 1
