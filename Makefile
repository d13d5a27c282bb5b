PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
COMPILER := $(shell command -v cc >/dev/null || echo ,compiler)
PYTEST := $(BIN)/python -m pytest --numprocesses $(WORKERS) --dist worksteal

# The virtual environment brings its own ROS, which must not mix with a sourced one.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
unexport PYTHONDONTWRITEBYTECODE  # or each of the tests' many processes compiles the package again
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export ROS_DOMAIN_ID ?= 87

.PHONY: demo test lint bench bench-quick

demo: .venv/.run
	@$(BIN)/cartpole-mpc up --duration 10 --out runs/demo-$$(date +%Y%m%d-%H%M%S)

test: .venv/.test
	$(PYTEST)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.test
	$(BIN)/pip install --quiet -c constraints.txt crocoddyl
	$(BIN)/python benchmarks/all.py

bench-quick: .venv/.test
	$(BIN)/python benchmarks/all.py quick

.venv/.run: setup.py constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("Python 3.11 to 3.13 is needed: make PYTHON=python3.12 ...")'
	@echo "Installing into .venv; this takes a minute or two, once."
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[ros$(COMPILER)]'
	@touch $@

.venv/.test: .venv/.run
	$(BIN)/pip install --quiet -c constraints.txt pytest pytest-xdist ruff mypy types-PyYAML types-pyserial build \
		playwright gymnasium ipykernel nbclient control colcon-core colcon-ros colcon-python-setup-py
	@touch $@
