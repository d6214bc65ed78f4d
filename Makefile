PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint containers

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

# Installs one extra of pyproject.toml, at the tested versions.
.venv/.%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

# Needs root, and Debian's buildah, debootstrap and docker-compose.
containers: .venv/.test
	$(BIN)/python -m tests.containers
