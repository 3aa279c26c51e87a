PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-slow test-all lint bench requirements

run: .venv/installed
	$(BIN)/crawlscope app

test: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

test-slow: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

test-all: test test-slow

lint: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY="topics links"` runs some of the sections.
bench: .venv/installed-bench
	PYTHONPATH=tests $(BIN)/python -m bench $(ONLY)

requirements: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate --quiet -o requirements.txt
	echo "-e ." >> requirements.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.txt
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.txt -e ".[$*]"
	touch $@
