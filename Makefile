PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
export DO_NOT_TRACK = 1
# Without its bytecode, each start of dbt takes several times as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup docs demo test test-slow test-all lint constraints

setup: .venv/ready

.venv/ready: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	rm -rf dq-demo
	$(BIN)/dq-run demo dq-demo

# DuckDB, PostgreSQL and the browser.
test: setup
	@sh .ci/ensure-postgres
	@sh .ci/ensure-pgbouncer
	@sh .ci/ensure-s3
	@sh .ci/ensure-browser
	$(PYTEST) -m "not slow" $(PYTEST_ARGS)

# Spark, MariaDB, the warehouses, other versions of dbt, large data and installs.
test-slow: setup
	@sh .ci/ensure-postgres
	@sh .ci/ensure-browser
	@sh .ci/ensure-java
	@sh .ci/ensure-mariadb
	@sh .ci/ensure-warehouses
	@sh .ci/ensure-dbt
	$(PYTEST) -m slow $(PYTEST_ARGS)

test-all: test test-slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what pyproject.toml now asks for, keeping the pins that still fit.
constraints:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml --output-file constraints.txt

# Writes the reference of commands, rule parameters and engines' gaps from the code.
docs: setup
	$(BIN)/python docs/write_reference.py
