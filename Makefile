PYTHON ?= python3
BIN := .venv/bin
# Python compiles the modules that it uses. Compiling them all would double the time and add a third to the size.
INSTALL := $(BIN)/pip install --no-compile -c constraints.txt -e
# Finds standard library calls that another platform lacks. It skips installed packages, which take most of mypy's time.
STDLIB_MYPY := $(BIN)/mypy --config-file= --no-site-packages --ignore-missing-imports -p channels -p gateway -p layers

.PHONY: run install quick test bench faults replay classifiers constraints

run: .venv/installed
	$(BIN)/recuerda serve $(ARGS)

# Without a network the models are left for the first run, so their failure is not ours.
install: .venv/installed
	$(if $(EXTRAS),$(INSTALL) '.[$(EXTRAS)]')
	-$(BIN)/python -m gateway.models

quick: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/pytest -n 2 -m 'not slow'

test: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(STDLIB_MYPY) --platform win32 --cache-dir .mypy_cache/win32
	$(STDLIB_MYPY) --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/lint-imports
	RECUERDA_HOME=.venv/no-settings RECUERDA_ENTAILMENT_MODEL=$(or $(TEST_READER),off) $(BIN)/python -m gateway.models
	$(BIN)/pytest -n 2 --dist worksteal

bench: install .venv/installed-for-tests .venv/mem0
	$(BIN)/python -m benchmarks.speed $(if $(LOCOMO),--locomo $(LOCOMO))
	$(BIN)/python -m benchmarks.household
	$(BIN)/python -m benchmarks.understanding benchmarks/cases/validation
	$(BIN)/python -m benchmarks.conversations benchmarks/cases/validation/conversations.jsonl
	$(if $(CLINC),$(BIN)/python -m benchmarks.requests $(CLINC))
	$(BIN)/python -m benchmarks.secrets benchmarks/cases/validation
	$(BIN)/python -m benchmarks.recollection benchmarks/cases/validation
	$(BIN)/python -m benchmarks.sessions benchmarks/cases/validation
	$(BIN)/python -m benchmarks.archive $(if $(LOCOMO),--locomo $(LOCOMO)) $(if $(XQUAD),--xquad $(XQUAD))

faults: .venv/installed-for-tests
	$(BIN)/python -m tests.faults $(ARGS)

replay: .venv/installed-for-tests
	$(BIN)/pytest -q -s tests/test_replay.py

classifiers: .venv/installed-for-tests
	for script in naive_bayes prompt_frames secrets sessions; do $(BIN)/python -m training.$$script || exit; done

constraints: .venv/installed-for-tests
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Recuerda needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# In a folder of its own, since it needs older versions of some of our packages.
.venv/mem0: | $(BIN)/python
	$(BIN)/pip install --target $@ mem0ai==2.2.1

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@rm -rf recuerda.egg-info  # an old one would hide new entry points
	$(INSTALL) .
	@touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/python
	@rm -rf recuerda.egg-info  # an old one would hide new entry points
	$(INSTALL) '.[test]'
	@touch $@ .venv/installed
