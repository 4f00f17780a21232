PYTHON ?= python3
BIN := .venv/bin
# DuckDB spends a quarter of its time in malloc, and jemalloc's is quicker.
JEMALLOC = $(shell ls /usr/lib/$$(uname -m)-linux-gnu/libjemalloc.so.2 2>/dev/null)
PYTEST = $(if $(JEMALLOC),LD_PRELOAD=$(JEMALLOC) MALLOC_CONF=thp:always) $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
export DO_NOT_TRACK = 1
# Without its bytecode, each start of dbt takes several times as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup docs demo test test-slow test-all test-exhaustive lint constraints
.PHONY: programs quick-packages slow-packages s3 other-dbt other-tools warehouses mysql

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
test: setup quick-packages s3
	$(PYTEST) -m "not slow" $(PYTEST_ARGS)

# Spark, MySQL, MariaDB, the warehouses, other versions of dbt, large data and installs.
test-slow: programs
	$(PYTEST) -m "slow and not exhaustive" $(PYTEST_ARGS)

test-all: programs
	$(PYTEST) -m "not exhaustive" $(PYTEST_ARGS)

# Repeats of tests that `test-all` runs, on further engines, versions and seeds.
test-exhaustive: programs
	@sh .ci/ensure-warehouses exhaustive
	$(PYTEST) -m exhaustive $(PYTEST_ARGS)

# All that the tests start. Under `make --jobs`, apt and micromamba work side by side, each on one install at a time.
programs: slow-packages mysql other-tools

quick-packages:
	@sh .ci/ensure-postgres
	@sh .ci/ensure-pgbouncer
	@sh .ci/ensure-browser
	@sh .ci/ensure-jemalloc

slow-packages: quick-packages
	@sh .ci/ensure-java
	@sh .ci/ensure-mariadb

s3:
	@sh .ci/ensure-s3

other-dbt: setup s3
	@sh .ci/ensure-dbt

other-tools: setup
	@sh .ci/ensure-other-tools

warehouses: other-dbt
	@sh .ci/ensure-warehouses

mysql: warehouses
	@sh .ci/ensure-mysql

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what pyproject.toml now asks for, keeping the pins that still fit.
constraints:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml --output-file constraints.txt

# Writes the pages of the manual that come from the code.
docs: setup
	$(BIN)/python docs/write_reference.py
