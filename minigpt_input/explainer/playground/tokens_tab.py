"""The Tokens tab: a column for each tokenizer."""

from minigpt_input.errors import MiniGPTError
from minigpt_input.explainer.brackets import character_groups, in_lines, places_of
from minigpt_input.explainer.markup.elements import (
    HUES,
    chip,
    element,
    grouped,
    id_list,
    legend,
    name_of,
)
from minigpt_input.explainer.playground.form import Form, render_error
from minigpt_input.explainer.views.captions import counted
from minigpt_input.tokenizers.base import Tokenizer

LINE_TOKENS = 200  # the browser builds only the lines in view, so none may be endless
FIRST_TOKENS = 100  # these are in view from the start


def tokens_view(form: Form) -> str:
    text = form.text
    results = [_ids_or_error(tokenizer, text) for tokenizer in form.tokenizers]
    counts = {len(ids) for ids in results if isinstance(ids, list)}
    fewest = min(counts) if len(counts) > 1 else None
    columns = []
    all_tokens: set[bytes] = set()
    for number, (tokenizer, ids) in enumerate(zip(form.tokenizers, results, strict=True)):
        form.stop_if_abandoned()
        if isinstance(ids, list):
            by_id = {one: tokenizer.decode_single_token_bytes(one) for one in set(ids)}
            all_tokens.update(by_id.values())
            content = _count(text, len(ids), fewest) + id_list(ids) + _lines(ids, by_id)
        else:
            content = render_error(ids)
        size = element("span", "subtitle", f"{tokenizer.n_vocab:,} IDs")
        heading = element("div", "heading", element("h2", "title", name_of(tokenizer.name)) + size)
        columns.append(element("section", "column", heading + content, f' data-number="{number}"'))
    return legend(all_tokens) + element("div", "side-by-side", columns)


def _ids_or_error(tokenizer: Tokenizer, text: str) -> list[int] | MiniGPTError:
    try:
        return tokenizer.encode(text, allowed_special="all")
    except MiniGPTError as error:  # one vocabulary may lack what the others have
        return error


def _count(text: str, tokens: int, fewest: int | None) -> str:
    summary = f"<b>{counted(tokens, 'token')}</b>"
    if tokens:
        summary += f" · {len(text.encode(errors='surrogatepass')) / tokens:.2f} bytes each"
    if tokens == fewest:
        summary += " " + element("span", "cheapest", "cheapest", ' title="The fewest tokens"')
    return element("p", "count", summary)


def _lines(ids: list[int], by_id: dict[int, bytes]) -> str:
    def draw(place: int) -> str:
        return chip(by_id[ids[place]], f"hue{place % HUES}", f' data-id="{ids[place]}"')

    lines, groups = [], character_groups([by_id[one] for one in ids])
    for line in in_lines(groups, LINE_TOKENS, lambda group: len(group.places)):
        content = "".join(grouped(group, "".join(map(draw, group.places))) for group in line)
        places = places_of(line)
        # A comment costs the browser nothing until columns.js unpacks it.
        packed = content if places.start < FIRST_TOKENS else f"<!--{content}-->"
        lines.append(element("div", "line", packed, f' style="--tokens:{len(places)}"'))
    return element("div", "lines", lines, ' tabindex="-1"')
