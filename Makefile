PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# Two workers on two cores: more threads for the arithmetic would only compete.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist worksteal -p no:benchmark
CORE_TESTS := -m "not full" --ignore tests/models
LLAMA_SERVER ?= $(or $(shell command -v llama-server),.venv/llama/bin/llama-server)

.PHONY: eval test test-full test-newest test-servers

eval: .venv/core-installed
	$(BIN)/python -m pytest evals --dg-report reports; status=$$?; \
	[ $$status -gt 1 ] || echo "Open reports/index.html"; exit $$status

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST) $(CORE_TESTS)

test-full: .venv/models-installed
	$(PYTEST) -m full -rs

# The variable, unlike pytest's -W, also reaches the runs and commands that the tests start.
test-newest: BIN := .venv/newest/bin
test-newest:
	.ci/install-newest $(CURDIR)/.venv/newest
	PYTHONWARNINGS=error $(PYTEST) $(CORE_TESTS)

test-servers: .venv/servers-installed $(LLAMA_SERVER)
	LLAMA_SERVER=$(LLAMA_SERVER) $(BIN)/python -m pytest tests/servers

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch $@

.venv/models-installed: .venv/dev-installed
	$(INSTALL) ".[dev,models,decisions,skops,test-oracles]"
	touch $@

.venv/servers-installed: .venv/dev-installed
	$(INSTALL) ".[dev,test-servers]"
	touch $@

.venv/llama/bin/llama-server: | $(BIN)/python
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv/llama --channel conda-forge "llama.cpp=*=cpu*"
