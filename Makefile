# Each target does its own set-up, and needs only Python 3.11+, git, make and OpenSSH.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(CURDIR)/.tools/bin:$(PATH)

INSTALL := --quiet --require-hashes --no-deps --requirement
# Tests of one file share their costly fixtures, so each file stays on one worker.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
GROUPS := $(filter-out dev checkov,$(basename $(notdir $(wildcard requirements/*.txt))))

.PHONY: demo test lint format tools lock soak smoke bench docs rig

demo: .venv/.release
	$(BIN)/python -m keel_actions demo

test: .venv/.keel tools
	$(PYTEST) $(ARGS)

soak: .venv/.keel tools
	$(PYTEST) -m soak $(ARGS)

rig: .venv/.keel tools
	$(BIN)/python -m tests.rig $(ARGS)

smoke: .venv/.keel
	$(PYTHON) scripts/tools.py llama-server
	$(PYTEST) -m smoke $(ARGS)

lint: .venv/.keel tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	actionlint .github/workflows/*.yml template-repo/.github/workflows/*.yml
	$(BIN)/zizmor --offline --quiet --config .github/zizmor.yml action.yml actions .github template-repo/.github

format: .venv/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

tools:
	$(PYTHON) scripts/tools.py

# `make lock ARGS=--upgrade` also moves the pins.
lock: .venv/.installer
	$(COMPILE) $(ARGS) --group dev --output-file requirements/dev.txt
	$(foreach group,$(GROUPS),$(COMPILE) --group $(group) -c requirements/dev.txt --output-file requirements/$(group).txt &&) true
	$(COMPILE) $(ARGS) requirements/checkov.in --output-file requirements/checkov.txt

# `make bench ARGS=eval` runs one part.
bench: .venv/.keel tools
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/.keel
	$(BIN)/python -m scripts.docs
	$(BIN)/python -m scripts.schemas

.venv/.installer: requirements/installer.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check $(INSTALL) $<
	touch $@

.venv/.release .venv/.dev: .venv/.%: requirements/%.txt .venv/.installer
	$(BIN)/uv pip install --python .venv $(INSTALL) $<
	touch $@

.venv/.keel: pyproject.toml .venv/.dev
	$(BIN)/uv pip install --python .venv --quiet --no-deps --no-build-isolation --editable .
	touch $@
