PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet

.PHONY: demo test test-fast test-full test-azure lint lint-workflow docs bench bench-tiny

# An editable install has no bytecode, and without it every process starts 0.4 s later.
COMPILE := $(BIN)/python -m compileall -q provider components sandbox benchmarks
PEERS ?= .venv/peers
PARALLEL := --numprocesses auto --dist worksteal
FAST := -m "not engine and not slow"

demo: .venv/installed
	$(COMPILE)
	$(BIN)/amlcompute-sandbox demo

test: .venv/installed-dev
	$(COMPILE)
	$(BIN)/pytest $(PARALLEL)

# Needs no Pulumi engine.
test-fast: .venv/installed-dev
	$(COMPILE)
	$(BIN)/pytest $(PARALLEL) $(FAST)

# Like `test`, with real previews after every `pulumi up` and a real `pulumi destroy` after every story.
test-full: .venv/installed-dev
	$(COMPILE)
	$(BIN)/pytest $(PARALLEL) --full

# Creates and deletes clusters in the real workspace that AMLCOMPUTE_TEST_WORKSPACE_ID names.
test-azure: .venv/installed-dev
	$(BIN)/pytest --azure -m portable

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python -m tools.generate docs/reference.md

# About 45 minutes, on a machine that does nothing else. The tiny one only checks that the benchmark works.
bench bench-tiny: .venv/installed-dev | $(PEERS)
	$(COMPILE)
	$(BIN)/python -m benchmarks $(PEERS) build/$@ $(if $(findstring tiny,$@),--tiny)

lint-workflow: | $(PEERS)
	PATH="$(abspath $(PEERS))/bin:$$PATH" actionlint examples/github-actions/*.yml

$(PEERS):
	micromamba create --yes --quiet --prefix $(abspath $@) --override-channels --channel conda-forge \
		opentofu=1.11.5 terraform-provider-azurerm=4.74.0 actionlint=1.7.12 shellcheck

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
