"""Which encoding each of OpenAI's models uses. Programs may add to the two tables."""


def _by_model(**models_of: str) -> dict[str, str]:
    """From each encoding's models, with spaces between them, to each model's encoding."""
    return {model: encoding for encoding, models in models_of.items() for model in models.split()}


MODEL_TO_ENCODING = _by_model(
    gpt2="gpt2 gpt-2",
    r50k_base="""
        ada babbage curie davinci
        text-ada-001 text-babbage-001 text-curie-001 text-davinci-001
        text-similarity-ada-001 text-similarity-babbage-001
        text-similarity-curie-001 text-similarity-davinci-001
        text-search-ada-doc-001 text-search-babbage-doc-001
        text-search-curie-doc-001 text-search-davinci-doc-001
        code-search-ada-code-001 code-search-babbage-code-001
    """,
    p50k_base="""
        text-davinci-002 text-davinci-003 code-davinci-001 code-davinci-002
        code-cushman-001 code-cushman-002 davinci-codex cushman-codex
    """,
    p50k_edit="text-davinci-edit-001 code-davinci-edit-001",
    cl100k_base="""
        gpt-3.5 gpt-3.5-turbo gpt-35-turbo gpt-4 babbage-002 davinci-002
        text-embedding-ada-002 text-embedding-3-small text-embedding-3-large
    """,
    o200k_base="gpt-4o gpt-4.1 gpt-5 o1 o3 o4-mini",
)

# The first prefix that fits wins, so "ft:gpt-4o" must come before "ft:gpt-4".
MODEL_PREFIX_TO_ENCODING = _by_model(
    o200k_harmony="gpt-oss-",
    o200k_base="gpt-4o- chatgpt-4o- gpt-4.1- gpt-4.5- gpt-5 o1- o3- o4-mini- ft:gpt-4o",
    cl100k_base="""
        gpt-3.5-turbo- gpt-35-turbo- gpt-4- ft:gpt-3.5-turbo ft:gpt-4 ft:babbage-002 ft:davinci-002
    """,
)


def encoding_of_model(model_name: str) -> str | None:
    by_prefix = (
        name for prefix, name in MODEL_PREFIX_TO_ENCODING.items() if model_name.startswith(prefix)
    )
    return MODEL_TO_ENCODING.get(model_name) or next(by_prefix, None)
