PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PREFIX ?= $(HOME)/.local
SHARE := $(DESTDIR)$(PREFIX)/share

.PHONY: example test lint bench shell-files install clean

# Install, and build a tree from the example.
example: $(VENV)/installed
	$(BIN)/phylomds run examples/mammals.fasta

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# All the tables of docs/benchmarks.md, or some: make bench ONLY="sweep real"
bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

# man/, completions/ and docs/reference.md, from the code. Tests check that they are current.
shell-files: $(VENV)/installed
	$(BIN)/python -m tools.shell_files .
	$(BIN)/python -m tools.reference docs/reference.md

# The man pages and completions. The program itself is installed by pip, pipx or uv.
install:
	install -d "$(SHARE)/man/man1" "$(SHARE)/bash-completion/completions" \
		"$(SHARE)/zsh/site-functions" "$(SHARE)/fish/vendor_completions.d"
	install -m 644 man/*.1 "$(SHARE)/man/man1"
	install -m 644 completions/phylomds.bash "$(SHARE)/bash-completion/completions/phylomds"
	install -m 644 completions/_phylomds "$(SHARE)/zsh/site-functions"
	install -m 644 completions/phylomds.fish "$(SHARE)/fish/vendor_completions.d"

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
