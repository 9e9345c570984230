PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# An editable install has no bytecode, and compiling it anew would add a second to every process of a test or benchmark.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: docs demo test pytest test-long test-go lint browser bench bench-scale bench-peers conformance differential backends fuzz

# Replay the example recording.
demo: $(VENV)/.runtime-installed
	$(BIN)/seatrial replay examples/shop.jsonl.gz --out out/shop

# Every check that CI makes.
# Tests on real programs mostly wait, so there are more workers than a small machine has cores.
test: $(VENV)/.dev-installed
	$(MAKE) --jobs 2 lint pytest

pytest: browser
	$(BIN)/pytest -n 4 -m "not long"

# The tests that would take `make test` past a quarter of an hour on two cores.
test-long: $(VENV)/.dev-installed
	$(BIN)/pytest -n 4 -m long

# Build examples/go-plugin and take it through docs/guides/reproduce.md, and compare templates with Go's. Only this needs Go.
test-go: $(VENV)/.dev-installed
	cd examples/go-plugin && unformatted=$$(gofmt -l .) && echo "$$unformatted" && test -z "$$unformatted"
	go -C examples/go-plugin build -o ../../out/go-plugin/my-scheduler
	go -C examples/go-plugin build -o ../../out/go-plugin/my-fixed-scheduler -tags fixed
	SEATRIAL_TEST_GO_PLUGIN=out/go-plugin $(BIN)/pytest tests/test_reproduce_guide.py
	SEATRIAL_TEST_GO=go $(BIN)/pytest tests/controllers/stages/go_template

lint: $(VENV)/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

# Rewrite the generated parts of docs/reference.
docs: $(VENV)/.runtime-installed
	$(BIN)/python docs/generate.py

browser: $(VENV)/.dev-installed
	$(BIN)/python tests/support/install_browser.py

# Time seatrial beside a real control plane: make bench NAMES="basic spread" SEED=2 ARGS=--skip-real
bench: $(VENV)/.dev-installed
	@$(BIN)/python -m benchmarks.run $(NAMES) $(if $(SEED),--seed $(SEED)) $(ARGS)

# How time and memory grow, up to a production day: make bench-scale NAMES="day jobs" ARGS="--shrink 10"
bench-scale: $(VENV)/.dev-installed
	@$(BIN)/python -m benchmarks.scale $(NAMES) $(if $(SEED),--seed $(SEED)) $(ARGS)

# Time KWOK and kube-scheduler-simulator beside seatrial. docs/development/testing.md names the variables that find them.
bench-peers: $(VENV)/.dev-installed
	@$(BIN)/python -m benchmarks.peers $(if $(SEED),--seed $(SEED)) $(ARGS)

# Compare fresh cases with the real scheduler: make conformance NAMES=nominees SEED=500 CASES=10
conformance: $(VENV)/.dev-installed
	@$(BIN)/python -m tests.conformance.fresh $(NAMES) $(if $(SEED),--seed $(SEED)) $(if $(CASES),--cases $(CASES)) $(ARGS)

# Compare edited dumps with a real control plane: make differential SEED=500 SEEDS=10
differential: $(VENV)/.dev-installed
	@$(BIN)/python -m tests.differential.fresh $(if $(SEED),--seed $(SEED)) $(if $(SEEDS),--seeds $(SEEDS)) $(ARGS)

# Compare fresh scenes in memory and on the real backend: make backends SEED=500 SEEDS=16
backends: $(VENV)/.dev-installed
	@$(BIN)/python -m tests.real.against_memory.fresh $(if $(SEED),--seed $(SEED)) $(if $(SEEDS),--seeds $(SEEDS)) $(ARGS)

# Look for crashes and hangs on random input: make fuzz SECONDS=60 SEED=1 NAMES="pods tables"
fuzz: $(VENV)/.dev-installed
	@$(BIN)/python -m tests.fuzz.run $(NAMES) $(if $(SEED),--seed $(SEED)) $(if $(SECONDS),--seconds $(SECONDS)) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime-installed: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]' --constraint constraints.txt
	@touch $@
