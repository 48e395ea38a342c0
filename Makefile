# Each target makes the virtual environment that it needs, in .venv.
PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint clean

demo: .venv/has-package
	$(BIN)/minigpt-input demo

test: .venv/has-test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv .venv-oldest .venv-newest build *.egg-info

.venv/has-package: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-test .venv/has-lint: .venv/has-%: .venv/has-package
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
