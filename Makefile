PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --quiet --disable-pip-version-check --no-deps
REAL := --workspace real-workspace

.PHONY: run test lint real benchmarks check-install lock

run: $(VENV)/.run  ## The demo, from nothing
	$(BIN)/peerscope run --demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

real: $(VENV)/.run  ## The main job on public ICLR data
	@$(BIN)/python benchmarks/data.py
	$(BIN)/peerscope run --import benchmarks/shared-data.toml $(REAL)

benchmarks: $(VENV)/.dev
	$(BIN)/python benchmarks/run.py

check-install: $(VENV)/.dev  ## The demo from a wheel and from a git URL, in a new environment
	bash .ci/check-install $(BIN)/python

lock:  ## Needs uv. Keeps the locked versions that still fit pyproject.toml
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml requirements/build.in --all-extras -o requirements/dev.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml requirements/build.in -c requirements/dev.txt -o requirements/run.txt

$(VENV)/.run: pyproject.toml requirements/run.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "peerscope needs Python 3.11. Name it with: make PYTHON=/path/to/python3.11"; exit 2; }
	@echo "Installing into $(VENV). The first time takes a few minutes."
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -r requirements/run.txt
	$(INSTALL) --no-build-isolation --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.run requirements/dev.txt
	$(INSTALL) -r requirements/dev.txt
	@touch $@
