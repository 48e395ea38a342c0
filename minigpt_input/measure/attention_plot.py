"""A picture of where an encoder-decoder looks as it translates."""

from typing import TYPE_CHECKING

from minigpt_input.display import visible
from minigpt_input.errors import InputError
from minigpt_input.models.recurrent.encoder_decoder import EncoderDecoder
from minigpt_input.tokenizers.base import Tokenizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TOKENS = 256  # on either side, each with its label
_INCHES_PER_TOKEN, _MARGIN_INCHES = 0.25, 2.5


def plot_attention(
    model: EncoderDecoder, tokenizer: Tokenizer, text: str, *, beam_size: int = 1
) -> "Figure":
    """A row for each token of the translation of `text`, and a column for each of its own."""
    from minigpt_input import charts  # here, since it imports Matplotlib

    source = tokenizer.encode_ordinary(text)
    if len(source) > MAX_TOKENS:
        raise InputError(f"a plot shows up to {MAX_TOKENS} tokens, not {len(source):,}; give fewer")
    longest = min(MAX_TOKENS, model.context_size)
    (target,) = model.translate([source], beam_size=beam_size, max_new_tokens=longest)
    weights = model.attention(source, target)

    height, width = (_MARGIN_INCHES + _INCHES_PER_TOKEN * size for size in weights.shape)
    figure = charts.new_picture(width, height)
    axes = charts.add_chart(figure, "Attention", "source", "translation")
    axes.grid(False)
    figure.colorbar(axes.imshow(weights, cmap="Blues", vmin=0, vmax=1), shrink=0.6)
    for axis, ids in (axes.xaxis, source), (axes.yaxis, target):
        tokens = [*(visible(tokenizer.decode_single_token_bytes(token)) for token in ids), "EOS"]
        labels = list(map(charts.drawable, tokens))
        axis.set_ticks(range(len(labels)), [spelled for spelled, _ in labels], parse_math=False)
        for label, (spelled, families) in zip(axis.get_ticklabels(), labels, strict=True):
            label.set(fontfamily=families, rotation=90 * (axis is axes.xaxis and len(spelled) > 1))
    return figure
