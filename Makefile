PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: example test lint bench clean

# Install, and build a tree from the example.
example: $(VENV)/installed
	$(BIN)/phylomds run examples/mammals.fasta

test: $(VENV)/installed-dev
	$(BIN)/pytest

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# All the tables of docs/benchmarks.md, or some: make bench ONLY="speed real"
bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
