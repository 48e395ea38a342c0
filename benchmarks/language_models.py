"""Train each kind of language model on Tiny Shakespeare, and plot how far back its gradient goes.

    OMP_NUM_THREADS=1 python -m benchmarks.language_models FOLDER [--plot docs/gradients.svg]

Each neural one is a run of the `fit` command, with about 790,000 parameters and the same learning
rate. Times are CPU time. FOLDER keeps those runs and their figures, so they are not trained again.
"""

import argparse
import io
import json
from contextlib import redirect_stdout
from pathlib import Path
from time import process_time
from unittest.mock import patch

import numpy as np
from matplotlib import rc_context

from benchmarks.corpora import data_path
from minigpt_input import Corpus, HiddenMarkovModel, NGramModel, RecurrentModel, charts
from minigpt_input.cli import main as command
from minigpt_input.models.model_kinds import load_model
from minigpt_input.models.token_ids import decoded_size
from minigpt_input.models.training_data import data_from_texts
from minigpt_input.nn.losses import IGNORE_INDEX

SIZES = {
    "rnn": "--hidden-size 416",
    "mlp": "--hidden-size 368",
    "gru": "--hidden-size 288",
    "lstm": "--hidden-size 256",
    "gpt": "--layers 3 --learning-rate 0.005",
}
NAMES = {"rnn": "RNN", "mlp": "Fixed window", "gru": "GRU", "lstm": "LSTM", "gpt": "MiniGPT"}
PROMPT, SAMPLE_TOKENS = "ROMEO:\n", 32
CONTEXT_SIZE, PLOTTED_WINDOWS = 64, 256


def trained(kind, text, folder):
    """What `fit --json` reports, and the seconds that it took."""
    if not (path := folder / f"{kind}.json").exists():
        options = f"--model {kind} {SIZES[kind]} --report-every 2000 --json".split()
        start = process_time()
        with redirect_stdout(io.StringIO()) as output:
            if command(["fit", str(text), "-o", str(folder / kind), *options]):
                raise SystemExit(1)
        report = json.loads(output.getvalue()) | {"seconds": process_time() - start}
        path.write_text(json.dumps(report))
    return json.loads(path.read_text())


def gradient_by_distance(model, x, y):
    """The median norm of the gradient of a window's last loss, at each token's vector before it."""
    last_only = np.full_like(y, IGNORE_INDEX)
    last_only[:, -1] = y[:, -1]
    # That gradient is what the model hands to its embedding, so look at it on its way there.
    with patch.object(model.embedding, "backward", wraps=model.embedding.backward) as backward:
        model.loss_and_gradients(x, last_only)
    d_vectors = backward.call_args.args[1].reshape(*x.shape, -1).astype(float)
    norms = np.median(np.linalg.norm(d_vectors, axis=-1), axis=0)[::-1]
    return norms / norms[0]


def open_lstm(vocab_size):
    """An untrained LSTM that keeps about 0.9 of its memory at each step, the sigmoid of 2."""
    model = RecurrentModel(vocab_size, 128, CONTEXT_SIZE, cell="lstm")
    _, keep, _, _ = np.split(model.weights["layers.0.input.bias"], 4)
    keep += 2
    return model


def plot(curves, path):
    figure = charts.new_picture()
    y_label = "gradient's size, relative to the last token's"
    axes = charts.add_chart(figure, "How far back a gradient reaches", "tokens back", y_label)
    lines = [axes.semilogy(np.where(curve, curve, np.nan))[0] for curve in curves.values()]
    charts.add_legend(axes, lines, list(curves))
    with rc_context({"svg.fonttype": "none"}):  # text as text keeps the file small
        figure.savefig(path, metadata={"Date": None})


def print_row(name, size, bits, seconds, sample):
    shown = sample.strip().replace("\n", " / ")
    print(f"| {name} | {size} | {bits:.3f} | {seconds:.2g} s | {shown} |", flush=True)


def print_ngram_row(data, prompt, bits):
    start = process_time()
    model = NGramModel(data.tokenizer.n_vocab).fit(data.train[:])
    seconds = process_time() - start
    size = f"{sum(len(level.keys) for level in model.counts.levels):,} counts"
    sample = data.tokenizer.decode(model.sample(SAMPLE_TOKENS, prompt))
    print_row("3-gram", size, bits, seconds, sample)


def print_markov_row(data, prompt):
    start = process_time()
    model = HiddenMarkovModel(data.tokenizer.n_vocab, 128).fit([data.train[:]], context_size=256)
    seconds = process_time() - start
    bits = model.bits_per_byte(data.held_out, decoded_size(data.held_out, data.tokenizer))
    size = f"{sum(table.size for table in model.tables):,}"
    sample = data.tokenizer.decode(model.sample(SAMPLE_TOKENS, prompt))
    print_row("Hidden Markov", size, bits, seconds, sample)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", metavar="FILE")
    arguments = parser.parse_args()
    text = data_path("tinyshakespeare.txt")
    data = data_from_texts(Corpus([text]))  # the tokenizer and the split that `fit` makes
    tokenizer, prompt = data.tokenizer, data.tokenizer.encode(PROMPT)
    x, y = next(iter(data.validation_loader(CONTEXT_SIZE, PLOTTED_WINDOWS)))

    curves = {}
    for kind, name in NAMES.items():
        report = trained(kind, text, arguments.folder)
        model = load_model(arguments.folder / kind, tokenizer)
        sample = tokenizer.decode(model.generate(prompt, SAMPLE_TOKENS))
        size = f"{report['parameters']:,}"
        print_row(name, size, report["bits_per_byte"], report["seconds"], sample)
        curves[name] = gradient_by_distance(model, x, y)
    print_ngram_row(data, prompt, report["baseline_bits_per_byte"])
    print_markov_row(data, prompt)

    curves["LSTM, untrained, gate open"] = gradient_by_distance(open_lstm(tokenizer.n_vocab), x, y)
    for name, curve in curves.items():
        print(name, ", ".join(f"{back} back: {curve[back]:.2g}" for back in (5, 20, 60)))
    if arguments.plot:
        plot(curves, arguments.plot)


if __name__ == "__main__":
    main()
