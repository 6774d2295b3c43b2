# The first of these interpreters that is Python 3.11 to 3.13. Choose another with PYTHON=…
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c '$(SUPPORTED)' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --no-deps

.PHONY: run test lint install install-dev install-bench lock

run: install
	$(BIN)/pedcc serve $(ARGS)

test: install-dev
	$(BIN)/pytest $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.main
install-dev: .venv/.dev
install-bench: .venv/.bench

.venv/.main: requirements/main.lock pyproject.toml
	@test -n "$(PYTHON)" || { echo "pedcc needs Python 3.11, 3.12 or 3.13. Install one, or set PYTHON."; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --requirement $<
	$(INSTALL) --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: requirements/%.lock .venv/.main
	$(INSTALL) --requirement $<
	touch $@

# Needs uv. Versions stay as they are unless you pass, say, ARGS="--upgrade-package pillow".
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(ARGS)
lock:
	$(COMPILE) pyproject.toml --output-file requirements/main.lock
	$(COMPILE) --group dev --constraint requirements/main.lock --output-file requirements/dev.lock
	$(COMPILE) --group bench --constraint requirements/main.lock --constraint requirements/dev.lock \
		--output-file requirements/bench.lock
