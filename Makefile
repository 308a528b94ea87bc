PYTHON ?= python3
BIN := .venv/bin
RUNNABLE := .venv/.runnable
INSTALLED := .venv/.installed
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: demo test check contracts branch bench docs

demo: $(RUNNABLE)
	@test -x $(BIN)/pytest || $(PIP_INSTALL) pytest
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: check contracts
	$(BIN)/pytest --numprocesses auto --dist worksteal

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each contract has `ledger: required`, so this passes only when every ledger is ready.
contracts: $(INSTALLED)
	$(BIN)/owed guard

# The base's specs/project.spec.md keeps this to the quick tests. Without one, only uncommitted work is judged.
BASE ?= $(shell git cat-file -e origin/main:specs/project.spec.md 2>/dev/null && echo origin/main || echo HEAD)
branch: $(INSTALLED)
	$(BIN)/owed check --base $(BASE) --budget 10s --allow-amendments

bench: $(INSTALLED)
	$(BIN)/python benchmarks/run.py $(ONLY)

docs: $(RUNNABLE)
	$(BIN)/python docs/generate.py

# Only owed and its own dependencies.
$(RUNNABLE): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "owed needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) --editable .
	@touch $@

# The development tools as well.
$(INSTALLED): $(RUNNABLE)
	$(PIP_INSTALL) --editable '.[dev]'
	@touch $@
