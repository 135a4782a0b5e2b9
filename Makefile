PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet

.PHONY: demo test test-fast test-full test-lowest test-newest test-azure test-typescript
.PHONY: real-host lint lint-workflow docs picture site bench bench-fleet bench-tiny bench-list

# An editable install has no bytecode, and without it every process starts 0.4 s later.
COMPILE := $(BIN)/python -m compileall -q provider components plugin sandbox benchmarks
PEERS ?= .venv/peers
LINTERS ?= .venv/linters
PARALLEL := --numprocesses auto --dist worksteal
FAST := -m "not engine and not slow"
CONDA_CREATE := micromamba create --yes --quiet --override-channels --channel conda-forge
OLDEST_PYTHON := 3.10
NEWEST_PYTHON := 3.15
OLDEST := .venv/python-$(OLDEST_PYTHON)/bin/python
NEWEST := .venv/python-$(NEWEST_PYTHON)/bin/python
REAL_HOST := .venv/language-host
SITE_TOOLS := .venv/site
NODE := .venv/node
SDK_GENERATOR := .venv/sdk-generator
PULUMI_VERSION = $(shell $(BIN)/python -c 'from amlcompute_sandbox.engine.install import VERSION; print(VERSION)')

# uv installs no bytecode, and pytest caches its rewritten tests as bytecode.
unexport PYTHONDONTWRITEBYTECODE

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

# Runs the fast tests on the oldest Python with the lowest dependencies, and on the newest Python with the pinned ones.
test-pythons: test-lowest test-python-$(NEWEST_PYTHON)

test-python-%: .venv/installed-dev .venv/python-%/bin/python
	$(BIN)/uv pip install --quiet --python .venv/python-$*/bin/python --constraints constraints.txt --editable '.[dev]'
	.venv/python-$*/bin/python -m pytest $(PARALLEL) $(FAST)

# The lowest versions are resolved first and alone, so that a test tool cannot raise one of them.
test-lowest: .venv/installed-dev $(OLDEST)
	$(BIN)/uv pip compile --python $(OLDEST) --resolution lowest-direct --no-deps pyproject.toml > .venv/lowest.txt
	$(BIN)/uv pip install --quiet --python $(OLDEST) --constraints .venv/lowest.txt --editable '.[dev]'
	$(OLDEST) -m pytest $(PARALLEL) $(FAST)

# Runs the whole suite on the newest Python and the newest dependencies that pyproject.toml allows.
test-newest: .venv/installed-dev $(NEWEST)
	$(BIN)/uv pip install --python $(NEWEST) --upgrade --editable '.[dev]'
	$(NEWEST) -m pytest $(PARALLEL)

# Generates the TypeScript SDK, type-checks the template against it, and deploys it. `make test` leaves that file out.
test-typescript: .venv/installed-dev $(SDK_GENERATOR)/generate-sdk | $(NODE)
	$(COMPILE)
	PATH="$(abspath $(NODE))/bin:$(abspath $(SDK_GENERATOR)):$$PATH" $(BIN)/pytest tests/languages/typescript.py

# Installs Pulumi's own Python language host. The tests then use it in place of the stand-in that a Go build has.
real-host: | $(REAL_HOST)

# Creates and deletes empty clusters in the real workspace that AMLCOMPUTE_TEST_WORKSPACE_ID names, and prints which of
# the emulator's assumptions held. Other computes there are only read.
test-azure: .venv/installed-dev
	$(BIN)/pytest --azure -m portable

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The pages quote the generated code's docstrings, so a second process must import that code anew.
docs: .venv/installed-dev
	$(BIN)/python -m tools.generate code
	$(BIN)/python -m tools.generate pages

# Runs the demo, and draws its report for the README. Needs `chromium` on PATH.
picture: .venv/installed-dev
	$(BIN)/python -m tools.comment_picture

# Builds the manual in build/site. A broken link or anchor is a failure.
site: $(SITE_TOOLS)/installed
	$(SITE_TOOLS)/bin/mkdocs build --strict

# `bench` takes about a quarter of an hour, on a machine that does nothing else. `bench-fleet` measures 500 clusters, and
# `bench-tiny` only checks that the benchmark works.
bench bench-fleet bench-tiny: .venv/installed-dev | $(PEERS) $(REAL_HOST)
	$(COMPILE)
	$(BIN)/python -m benchmarks $@ $(PEERS) build/$@

bench-list: .venv/installed-dev
	$(COMPILE)
	$(BIN)/python -m benchmarks.listing

lint-workflow: | $(LINTERS)
	PATH="$(abspath $(LINTERS))/bin:$$PATH" actionlint .github/workflows/*.yml examples/github-actions/*.yml
	$(LINTERS)/bin/check-jsonschema --builtin-schema vendor.azure-pipelines \
		--data-transform azure-pipelines --regex-variant nonunicode examples/azure-pipelines/*.yml
	$(LINTERS)/bin/shellcheck .ci/run examples/azure-pipelines/*.sh

$(SITE_TOOLS)/installed: tools/site-requirements.txt
	$(PYTHON) -m venv $(SITE_TOOLS)
	$(SITE_TOOLS)/bin/python -m pip --disable-pip-version-check --quiet install --requirement $<
	touch $@

$(LINTERS):
	$(CONDA_CREATE) --prefix "$(abspath $@)" actionlint=1.7.12 check-jsonschema=0.35.0 shellcheck

$(PEERS):
	$(CONDA_CREATE) --prefix "$(abspath $@)" opentofu=1.11.5 terraform-provider-azurerm=4.74.0

# The generated SDK needs a version of @pulumi/pulumi that needs Node 22.
$(NODE): | $(BIN)/python
	$(CONDA_CREATE) --prefix "$(abspath $@)" nodejs=22

# At the sandbox's version of Pulumi, Go finds nearly every package in the cache of the engine's build.
$(SDK_GENERATOR)/generate-sdk: tools/sdks/generate.go sandbox/amlcompute_sandbox/engine/install.py | .venv/installed-dev
	rm -rf $(@D)
	mkdir $(@D)
	cp $< $(@D)
	go -C $(@D) mod init generate-sdk
	go -C $(@D) get github.com/pulumi/pulumi/pkg/v3/codegen/nodejs@v$(PULUMI_VERSION)
	go -C $(@D) build

# Without its dependencies, which are a Python and an older Pulumi CLI.
$(REAL_HOST): | $(BIN)/python
	$(CONDA_CREATE) --prefix "$(abspath $@)" --no-deps pulumi-sdk-python=3.125

.PRECIOUS: .venv/python-%/bin/python
.venv/python-%/bin/python:
	$(CONDA_CREATE) --prefix "$(abspath .venv/python-$*)" python=$*

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
