"""What the commands that train or use a model share."""

from minigpt_input.models.model_tokenizers import model_tokenizer as model_tokenizer

DEFAULT = "(default: %(default)s)"
