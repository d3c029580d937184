VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: demo test test-sqlite test-wine benchmarks wheel-check

demo: .venv/demo
	$(BIN)/python examples/demo.py $(if $(PHOTOS),"$$PHOTOS")

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# The tests that reach SQL, on the oldest SQLite that is supported. Python's own library comes second,
# to supply the functions that Python's module links to and Lookalike never calls.
test-sqlite: ONLY ?= tests/store tests/indexing/test_update.py tests/test_docs.py::test_examples_run
test-sqlite: WITH_OLD = LD_PRELOAD="$(CURDIR)/.venv/sqlite/lib/libsqlite3.so.0 \
	$$(ldd $$($(BIN)/python -c 'import _sqlite3; print(_sqlite3.__file__)') | awk '/libsqlite3/{print $$3}')"
test-sqlite: .venv/dev .venv/sqlite
	$(WITH_OLD) $(BIN)/python -c 'import sqlite3; assert sqlite3.sqlite_version == "3.34.0"'
	$(WITH_OLD) STEPS=100 KILLS=12 $(BIN)/pytest $(ONLY)

.venv/sqlite: | $(BIN)/python
	micromamba create --yes --quiet --no-deps --prefix $(CURDIR)/$@ --channel conda-forge sqlite=3.34.0

# Python for Windows, under Wine. It has no network, so it takes the weights that `make test` fetched.
# The script names a version of Python, which is replaced with this project's.
test-wine:
	sed -E 's/(python=|python-version )3\.[0-9]+/\1$(VERSION)/' ../shared/windows/setup \
	    | bash -s .venv/wine --constraint constraints.txt "$(CURDIR)[dev]"
	rm -rf .venv/wine/prefix/drive_c/t
	HF_HUB_CACHE="Z:$${HF_HUB_CACHE:-$${HF_HOME:-$$HOME/.cache/huggingface}/hub}" \
	    STEPS=100 KILLS=12 .venv/wine/python -m pytest --basetemp=C:/t $(ONLY)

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
