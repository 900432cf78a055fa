PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
UV ?= uv
DATA ?= ../shared
BENCH := .venv-bench
BIN := .venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check --constraint requirements.lock
INSTALL := $(BIN)/python $(PIP_INSTALL) --editable

.PHONY: run install test soak bench lint lock

# ARGS go to the command: make run ARGS="--port 9000", make test ARGS="-k keys"
run: install
	@$(BIN)/voiceid models pull campplus --ask || true
	@exec $(BIN)/voiceid serve $(ARGS)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

soak: .venv/installed-dev
	$(BIN)/pytest --full tests/production tests/api/test_uploads.py $(ARGS)

# One thread a request, for the peers as for us.
bench: $(BENCH)/installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BENCH)/bin/python -m benchmarks.speed $(DATA) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the versions that are locked; ARGS=--upgrade moves them.
lock:
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--fork-strategy fewest --no-header --no-annotate --quiet -o requirements.lock $(ARGS)

.venv/installed: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing voiceid in .venv. The first time takes a minute or two."
	$(INSTALL) '.[plots]'
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing voiceid and its test tools in .venv. The first time takes a few minutes."
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed

$(BENCH)/installed: pyproject.toml requirements.lock benchmarks/requirements.txt | $(BENCH)/bin/pip
	@echo "Installing the peers in $(BENCH). The first time takes a few minutes."
	$(BENCH)/bin/python $(PIP_INSTALL) --editable '.[plots]' -r benchmarks/requirements.txt
	$(BENCH)/bin/python $(PIP_INSTALL) --no-deps resemblyzer
	@touch $@

$(BIN)/pip $(BENCH)/bin/pip: %/bin/pip:
	$(or $(PYTHON),$(error Python 3.11 or newer is needed. Name it with PYTHON=PATH)) -m venv $*
