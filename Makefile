# The first interpreter that has the version in .python-version. Choose another with PYTHON=…
VERSION := $(shell cat .python-version)
PYTHON ?= $(shell for p in python3 python$(VERSION); do \
	$$p --version 2>/dev/null | grep -q "^Python $(VERSION)\." && echo $$p && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --no-deps

.PHONY: run test lint install install-dev install-bench lock

run: install
	$(BIN)/pedcc serve $(ARGS)

test: install-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.main
install-dev: .venv/.dev
install-bench: .venv/.bench

.venv/.main: requirements/main.lock pyproject.toml .python-version
	@test -n "$(PYTHON)" || { echo "pedcc needs Python $(VERSION). Install it, or set PYTHON."; exit 1; }
	test "$$($(BIN)/python --version 2>&1)" = "$$($(PYTHON) --version)" || $(PYTHON) -m venv --clear .venv
	$(INSTALL) --requirement $<
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q app workers migrations
	touch $@

.venv/.dev .venv/.bench: .venv/.%: requirements/%.lock .venv/.main
	$(INSTALL) --requirement $<
	touch $@

# Needs uv. Versions stay as they are unless you pass, say, ARGS="--upgrade-package pillow".
COMPILE := uv pip compile --quiet --universal --python-version $(VERSION) --no-header --no-annotate $(ARGS)
lock:
	$(COMPILE) pyproject.toml --output-file requirements/main.lock
	$(COMPILE) --group dev --constraint requirements/main.lock --output-file requirements/dev.lock
	$(COMPILE) --group bench --constraint requirements/main.lock --constraint requirements/dev.lock \
		--output-file requirements/bench.lock
