PYTHON ?= python3
BIN := .venv/bin
IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'

.PHONY: demo install test lint containers venv

demo: install
	$(BIN)/ucc demo $(if $(DATA),"$(DATA)") $(if $(PORT),--port $(PORT))

install: .venv/.train

test: .venv/.test
	GOMP_SPINCOUNT=3000 $(BIN)/pytest -q tests/torch_side
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist worksteal

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# Makes .venv, also in place of one that is half made or has an old Python.
venv:
	@if ! { test -x $(BIN)/pip && $(BIN)/python $(IS_RECENT); }; then \
	  $(PYTHON) $(IS_RECENT) || { \
	    echo "UCC needs Python 3.11 or later, and $(PYTHON) is not. Name one: make PYTHON=python3.12" >&2; \
	    exit 1; }; \
	  $(PYTHON) -m venv --clear .venv; \
	fi

# Installs one extra of pyproject.toml, at the tested versions.
.venv/.%: pyproject.toml constraints.txt
	@$(MAKE) --no-print-directory venv
	$(BIN)/python tools/install_cpu_torch.py --constraint constraints.txt
	$(BIN)/pip install --prefer-binary --constraint constraints.txt --editable '.[$*]'
	touch $@

# Needs root, and Debian's buildah, debootstrap and docker-compose.
containers: .venv/.test
	$(BIN)/python -m tests.containers
