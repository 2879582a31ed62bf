PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --quiet --disable-pip-version-check
INSTALL := $(PIP) --no-deps
REAL := --workspace real-workspace
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --no-loadscope-reorder --durations 15
SLOW := long or flow or ranks or real_data or browser
# The slow tests spend part of their time waiting for servers, so two cores keep three busy.
SLOW_PYTEST := $(PYTEST) --numprocesses 3 --dist loadgroup

# The tests start Python hundreds of times, and each start would compile the same modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow cycle test-rest lint real benchmarks figures check-install services lock

run: $(VENV)/.run  ## The demo, from nothing
	$(BIN)/peerscope run --demo

test: $(VENV)/.dev
	$(PYTEST) --numprocesses 2 --dist loadfile -m "not (cycle or $(SLOW))"

test-slow: $(VENV)/.dev services  ## Long simulations, Prefect flows, DeepSpeed, the public data, and Chromium
	$(SLOW_PYTEST) -m "not cycle and ($(SLOW))"

cycle: $(VENV)/.dev services  ## A whole cycle against standing servers, on SQLite and on PostgreSQL
	$(SLOW_PYTEST) -m cycle

test-rest: $(VENV)/.dev services  ## Both of those in one run, where neither waits for the other
	$(SLOW_PYTEST) -m "cycle or $(SLOW)"

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

real: $(VENV)/.run  ## The main job on public ICLR data: the copy beside the clone, or else fetched
	$(BIN)/peerscope run $(if $(wildcard ../shared/data),--import benchmarks/shared-data.toml,--public) $(REAL)

benchmarks: $(VENV)/.dev
	$(BIN)/python benchmarks/run.py

figures: $(VENV)/.dev services  ## Every figure and picture of the docs. It takes hours, and resumes if stopped
	PATH="$(abspath $(BIN)):$$PATH" bash benchmarks/figures.sh

check-install:  ## The demo from a wheel, and the same files from a git URL
	bash .ci/check-install $(PYTHON)

services:
	bash .ci/install-services

lock:  ## Needs uv. Keeps the locked versions that still fit pyproject.toml
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml requirements/build.in --all-extras -o requirements/dev.txt
	grep -Ev '^(cuda-|nvidia-|triton=)' requirements/dev.txt > requirements/dev.tmp
	mv requirements/dev.tmp requirements/dev.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml requirements/build.in -c requirements/dev.txt -o requirements/run.txt

$(VENV)/.run: pyproject.toml requirements/run.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "peerscope needs Python 3.11. Name it with: make PYTHON=/path/to/python3.11"; exit 2; }
	@echo "Installing into $(VENV). The first time takes a few minutes."
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) -r requirements/run.txt
	$(INSTALL) --no-build-isolation --editable .
	@touch $@

# CUDA's libraries are not in the lock: torch brings those that its build needs, if any.
$(VENV)/.dev: $(VENV)/.run requirements/dev.txt
	$(INSTALL) -r requirements/dev.txt
	$(PIP) --constraint requirements/dev.txt torch
	@touch $@
