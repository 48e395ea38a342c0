import pytest

from minigpt_input import BPETokenizer
from minigpt_input.models.token_ids import decoded_size, joined_ids


@pytest.mark.parametrize("alphabet", ["bytes", "characters"])
def test_the_size_is_the_texts_wherever_the_ids_are_cut(alphabet):
    documents = ["", "the café", "a cat", " the cat", "né"]
    tokenizer = BPETokenizer.train(
        documents * 3, 290, alphabet=alphabet, special_tokens=["<|endoftext|>"]
    )
    ids, size = joined_ids(documents, tokenizer), len("".join(documents).encode())
    for cut in range(len(ids)):
        if ids[cut - 1] != tokenizer.eot_token:
            assert decoded_size(ids[:cut], tokenizer) + decoded_size(ids[cut:], tokenizer) == size
