PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-external lint

demo: $(INSTALLED)
	$(BIN)/roomwright demo out

test: $(INSTALLED)-dev
	$(BIN)/pytest -q

test-external: $(INSTALLED)-dev
	$(BIN)/pytest -q -m external

lint: $(INSTALLED)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[train]'
	touch $@

$(INSTALLED)-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ $(INSTALLED)
