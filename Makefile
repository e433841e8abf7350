PYTHON ?= python3
BIN := .venv/bin

# Shells set MAIL to the system mailbox, so it counts only on make's command line.
ifeq ($(origin MAIL),command line)
export MAIL_PATH := $(value MAIL)
endif

.PHONY: install run test lint starter pins

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@

run: install
	@exec $(BIN)/python -m project.run

test: install
	$(BIN)/pytest -n auto --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

starter: install
	$(BIN)/python -m mailclassifier.engine.starter.build

# Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make pins" --all-extras --group site --group dev pyproject.toml -o requirements.txt
