PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --constraints constraints.txt
PYTEST := $(BIN)/pytest -n 3 --no-loadscope-reorder
BUILD_INPUTS := setup.py CMakeLists.txt cmake/interfaces.cmake msg srv action \
	$(wildcard msg/* srv/* action/* compat/*/msg/* compat/*/srv/*)
CAN_BUILD := DRONE_MCP_NO_ROS=0 $(BIN)/python setup.py --name > /dev/null

export ROS_AUTOMATIC_DISCOVERY_RANGE ?= LOCALHOST
# Container images often set this, and each of a stack's processes then compiles every library anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-full test-sitl lint bench

setup: .venv/.installed

# With real ROS 2 where that can be set up, and otherwise in one process.
demo: | $(BIN)/uv
	@if [ "$$DRONE_MCP_NO_ROS" != 1 ] && $(CAN_BUILD); then $(MAKE) --no-print-directory setup; \
		elif [ ! -e .venv/.installed ]; then $(MAKE) --no-print-directory .venv/.without-ros; fi
	$(BIN)/drone-mcp demo $(if $(filter 1,$(DRONE_MCP_NO_ROS)),--no-ros)

test: setup
	$(PYTEST) -m "not full" $(PYTEST_ARGS)

test-full: setup
	$(PYTEST) $(PYTEST_ARGS)

# Needs a sourced ROS 2 workspace with MAVROS and this package, so it does not use .venv.
test-sitl:
	@test -n "$$ARDUPILOT_SITL$$PX4_SITL" || \
		{ echo "Set ARDUPILOT_SITL, PX4_SITL or both to the SITL binaries."; exit 2; }
	$(PYTHON) -m pytest $(wildcard test/contract test/sitl) $(PYTEST_ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python bench/run.py $(PARTS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "drone_mcp needs Python 3.11 or newer: try make PYTHON=python3.12."; exit 2; }
	@echo "[1/4] Creating .venv"
	@$(PYTHON) -m venv .venv
	@touch .venv/COLCON_IGNORE
	@$(BIN)/pip install --quiet --constraint constraints.txt uv setuptools

.venv/.without-ros: pyproject.toml requirements.txt constraints.txt | $(BIN)/uv
	@echo "Installing drone-mcp without ROS, for simulation only"
	@DRONE_MCP_NO_ROS=1 $(INSTALL) --quiet --editable .
	@touch $@

.venv/.dependencies: pyproject.toml requirements.txt constraints.txt | $(BIN)/uv
	@$(CAN_BUILD)
	@echo "[2/4] Installing the libraries and the ROS 2 wheels"
	@$(INSTALL) --requirements requirements.txt --group dev --group generators
	@touch $@

# The old installation keeps working until the new one is built.
.venv/.installed: .venv/.dependencies $(BUILD_INPUTS)
	@echo "[3/4] Building the ROS interfaces"
	@$(BIN)/python setup.py --quiet build_interfaces
	@echo "[4/4] Installing drone-mcp"
	@DRONE_MCP_NO_ROS=0 $(INSTALL) --quiet --no-deps --no-build-isolation --reinstall --editable .
	@touch $@
