PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-external lint

demo: $(INSTALLED)
	$(BIN)/roomwright demo out

# Needs only Python.
test: $(INSTALLED)-dev
	$(BIN)/pytest -q -n auto

# Needs the programs that .ci/run installs, and Hugging Face.
test-external: $(INSTALLED)-dev
	$(BIN)/pytest -q -m external

lint: $(INSTALLED)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) install.py
	touch $@

$(INSTALLED)-dev: pyproject.toml constraints.txt
	$(PYTHON) install.py dev
	touch $@ $(INSTALLED)
