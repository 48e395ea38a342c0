# Each target makes the virtual environment that it needs, in .venv.
PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint gensim clean

demo: .venv/has-package
	$(BIN)/minigpt-input demo

test: .venv/has-test .venv/has-tokenizers-1
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peer for word vectors has no build for a Python after 3.13. This needs micromamba.
gensim: .venv-gensim/has-gensim

clean:
	rm -rf .venv .venv-gensim .venv-newest build *.egg-info

.venv/has-package: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# transformers needs tokenizers 0.x, so 1.x goes into a folder of its own.
.venv/has-tokenizers-1: .venv/has-package
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/tokenizers-1 "tokenizers>=1"
	touch $@

.venv-gensim/has-gensim:
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv-gensim" --channel conda-forge python=3.13 pip
	.venv-gensim/bin/pip install --quiet gensim
	touch $@

.venv/has-test .venv/has-lint: .venv/has-%: .venv/has-package
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
