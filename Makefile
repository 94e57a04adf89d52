PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CORE := $(VENV)/core
READY := $(VENV)/ready
INSTALL := $(BIN)/uv pip install --quiet --python $(VENV)
GATED := quick leaderboard-small real-small

.PHONY: run test lint gate baseline bench ocean tuning figures lock test-lowest

run: $(CORE)  ## the main job, with no extra and no development tool
	$(BIN)/dfest run configs/dim64.yaml

test: lint gate  ## all that CI checks
	$(BIN)/pytest -q -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gate: $(READY)  ## rerun the committed baselines and compare
	set -e; for name in $(GATED); do \
	  $(BIN)/dfest run configs/$$name.yaml --out results/gate/$$name --jobs 2 --fresh > /dev/null; \
	  $(BIN)/dfest check results/gate/$$name --baseline results/baseline/$$name; \
	done

baseline: $(READY)  ## replace the baselines, on purpose
	set -e; for name in $(GATED); do \
	  rm -rf results/baseline/$$name; \
	  $(BIN)/dfest run configs/$$name.yaml --out results/baseline/$$name --jobs 2; \
	done

bench: $(READY)  ## speed, as ratios from one run; ONLY="search analyst" picks parts
	$(BIN)/python -m bench $(ONLY)

ocean: $(READY)  ## for `make bench` to compare with; it needs Python 3.12 and an environment of its own
	$(BIN)/uv venv --quiet --clear --python 3.12 .venv-ocean
	$(BIN)/uv pip install --quiet --python .venv-ocean oceanpy==2.0.7 "$$(grep ^scikit-learn== requirements-dev.txt)"

tuning: $(READY)  ## the evidence for the peers' defaults
	$(BIN)/python -m bench tuning

figures: $(READY)  ## redraw the pictures in docs/
	$(BIN)/python docs/draw.py

lock: $(READY)  ## after a change to the dependencies in pyproject.toml
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
	  --no-annotate --no-header --quiet --output-file requirements-dev.txt

test-lowest: $(READY)  ## the tests at the lowest declared versions of the core dependencies
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .venv-lowest pytest pytest-xdist hypothesis
	.venv-lowest/bin/pytest -q -n 2

$(CORE): pyproject.toml requirements-dev.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "dfest needs Python 3.11 or newer: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt uv
	$(INSTALL) --constraint requirements-dev.txt --editable .
	touch $@

$(READY): $(CORE)
	$(INSTALL) --compile-bytecode --requirement requirements-dev.txt
	touch $@
