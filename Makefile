PYTHON ?= python3
UV ?= $(or $(shell command -v uv),.venv-uv/bin/uv)
OWN_UV := $(filter .venv-uv/%,$(UV))
DATA ?= ../shared
BENCH := .venv-bench
BIN := .venv/bin
INSTALL = $(UV) pip install --quiet --compile-bytecode --python $(@D) --constraint requirements.lock
SOURCES := pyproject.toml requirements.lock

.PHONY: run install test soak bench lint lock

# ARGS go to the command: make run ARGS="--port 9000", make test ARGS="-k keys"
run: install
	@$(BIN)/voiceid models pull campplus segmentation --ask || true
	@exec $(BIN)/voiceid serve $(ARGS)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

soak: .venv/installed-dev
	$(BIN)/pytest --full --timeout 0 tests/production tests/api/test_uploads.py $(ARGS)

# One thread a request, for the peers as for us.
bench: $(BENCH)/installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BENCH)/bin/python -m benchmarks.speed $(DATA) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the versions that are locked; ARGS=--upgrade moves them.
lock: | $(OWN_UV)
	$(UV) pip compile pyproject.toml --all-extras --universal --fork-strategy fewest \
		--no-header --no-annotate --quiet -o requirements.lock $(ARGS)

.venv/installed: $(SOURCES) .venv/pyvenv.cfg | $(OWN_UV)
	@echo "Installing voiceid in .venv."
	$(INSTALL) --editable '.[plots]'
	@touch $@

.venv/installed-dev: $(SOURCES) .venv/pyvenv.cfg | $(OWN_UV)
	@echo "Installing voiceid and its test tools in .venv."
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/installed

$(BENCH)/installed: pyproject.toml $(wildcard benchmarks/*.txt) $(BENCH)/pyvenv.cfg | $(OWN_UV)
	@echo "Installing the peers in $(BENCH). The first time takes a few minutes."
	$(UV) pip install --quiet --compile-bytecode --python $(BENCH) --editable '.[plots]' \
		--requirements benchmarks/requirements.txt --overrides benchmarks/overrides.txt
	$(UV) pip install --quiet --python $(BENCH) --no-deps resemblyzer
	@touch $@

# uv finds the Python that .python-version names, or downloads it.
.venv/pyvenv.cfg $(BENCH)/pyvenv.cfg: .python-version | $(OWN_UV)
	$(UV) venv --quiet --clear --seed $(@D)

.venv-uv/bin/uv:
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/python -m pip install --quiet --disable-pip-version-check uv
