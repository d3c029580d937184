PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmarks wheel-check

demo: .venv/demo
	$(BIN)/python examples/demo.py $(if $(PHOTOS),"$$PHOTOS")

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

benchmarks: .venv/dev
	$(BIN)/python -m benchmarks $(ONLY)

# Installs a built wheel outside the checkout, and uses it.
wheel-check: .venv/dev
	$(BIN)/python tests/check_install.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/dev: PINS := --constraint constraints.txt
.venv/demo .venv/dev: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PINS) --editable ".[$*]"
	touch $@
