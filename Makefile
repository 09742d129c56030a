PYTHON ?= python3
VENV := .venv

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
CYTHON_SOURCES := $(wildcard $(addprefix kmeans_fast/_core/*., pyx pxd pxi))
# Each file in STAMPS records that one installation is up to date.
STAMPS := $(VENV)/stamps

.PHONY: build demo test lint compare clean
# Two pips must not write to one environment at once.
.NOTPARALLEL:

build: $(STAMPS)/build

demo: build
	$(BIN)/python examples/demo.py

test: build $(STAMPS)/extra-test
	$(BIN)/python -m pytest $(ARGS)

# cython-lint looks for pycodestyle on the PATH.
lint: $(STAMPS)/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy

compare: build $(STAMPS)/extra-bench
	$(BIN)/python -m asv_bench.compare $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache
	rm -f kmeans_fast/_core/*.so
	find kmeans_fast tests asv_bench examples -name __pycache__ -prune -exec rm -rf {} +

$(STAMPS)/venv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv $(VENV)
	mkdir -p $(STAMPS)
	touch $@

$(STAMPS)/build: $(STAMPS)/venv pyproject.toml setup.py $(CYTHON_SOURCES) $(wildcard csrc/*)
	@echo 'Compiling the kernels, which takes a minute or two.'
	$(INSTALL) --editable .
	touch $@

# The lists are read from pyproject.toml, as `pip install .[test]` would compile everything again.
LIST = $(BIN)/python -c 'import tomllib; p = tomllib.load(open("pyproject.toml", "rb")); \
	print(*$(1), sep="\n")'

$(STAMPS)/extra-%: $(STAMPS)/venv pyproject.toml
	$(call LIST,p["project"]["optional-dependencies"]["$*"]) > $@.txt
	$(INSTALL) --requirement $@.txt
	touch $@

$(STAMPS)/lint: $(STAMPS)/venv pyproject.toml
	$(call LIST,p["project"]["dependencies"] + p["dependency-groups"]["lint"]) > $@.txt
	$(INSTALL) --requirement $@.txt
	touch $@
