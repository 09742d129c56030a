PYTHON ?= python3
VENV := .venv

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
INSTALL := $(PIP) install
CYTHON_SOURCES := $(wildcard $(addprefix kmeans_fast/_core/*., pyx pxd pxi) kmeans_fast/*.pxd)
NATIVE_SOURCES := pyproject.toml setup.py $(CYTHON_SOURCES) $(wildcard csrc/* kmeans_fast/include/*)
# Each file in STAMPS records that one installation is up to date.
STAMPS := $(VENV)/stamps

.PHONY: build demo test lint compare survey clean
# Two pips must not write to one environment at once.
.NOTPARALLEL:

build: $(STAMPS)/build

demo: build $(STAMPS)/extra-tables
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

survey: build $(STAMPS)/extra-bench
	$(BIN)/python -m asv_bench.survey $(ARGS)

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

# An extension left by another build could be imported in place of the new one.
$(STAMPS)/build: $(STAMPS)/venv $(NATIVE_SOURCES)
	@echo 'Compiling the kernels, which takes a few minutes.'
	rm -f kmeans_fast/_core/*.so
	$(INSTALL) --editable .
	touch $@

# By the installed package's name, as `.[test]` would compile everything again.
$(STAMPS)/extra-%: pyproject.toml | $(STAMPS)/build
	$(INSTALL) 'kmeans_fast[$*]'
	touch $@

LIST = $(BIN)/python -c 'import tomllib; p = tomllib.load(open("pyproject.toml", "rb")); \
	print(*$(1), sep="\n")'

$(STAMPS)/lint: $(STAMPS)/venv pyproject.toml
	$(call LIST,p["project"]["dependencies"] + p["dependency-groups"]["lint"]) > $@.txt
	$(INSTALL) --requirement $@.txt
	touch $@

include tests/platforms.mk
