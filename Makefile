# Every target sets up what it needs. Run `make help` for the list.

VENV ?= .venv
LOCK := requirements.lock
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
READY := $(VENV)/ready
UV := "$(BIN)/uv" --quiet --system-certs

# The user's text reaches commands through the environment, so neither make nor the shell evaluates it.
override DATA := $(value DATA)
override FORMULA := $(value FORMULA)
override FAMILY := $(value FAMILY)
override ARGS := $(value ARGS)
export DATA FORMULA FAMILY ARGS

# Runs a command with ARGS appended, split into words at unquoted spaces.
WITH_ARGS := "$(BIN)/python" -c 'import os, shlex, sys; \
	os.execv(sys.argv[1], sys.argv[1:] + shlex.split(os.environ["ARGS"]))'

# Sets $python to a working interpreter of one of the versions in $(1). Each candidate is run,
# because a pyenv shim exists even when its version is not selected.
define find_python
for python in "$(PYTHON)" python3 $(addprefix python,$(1)) python \
	$(foreach version,$(1),"$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/$(version).*/bin/python) \
	"$$(uv python find --system $(firstword $(1)) 2>/dev/null)" ""; do \
	"$$python" -c 'import ensurepip, sys; sys.exit("%d.%d" % sys.version_info[:2] not in sys.argv)' \
		$(1) 2>/dev/null && break; \
done; \
test -n "$$python" || { \
	echo "Found no Python $(firstword $(1)) with its venv module. Install it from python.org, with pyenv, or" \
		"as the package python$(firstword $(1))-venv; or name yours: make PYTHON=/path/to/python" >&2; exit 1; }
endef

# Compiles the portable programs two at a time, then runs the tests in the environment $(1).
define run_tests
PYSTANMODELS_CORES=2 "$(1)/$(SCRIPTS)/python" -c 'from pystanmodels.engine import install; install(native=False)'
@$(WITH_ARGS) "$(1)/$(SCRIPTS)/python" -m pytest -n 2
endef

.PHONY: help studies wine coins home-runs fit test test-313 test-lowest platforms lint format lock api notebooks bench calibrate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z][a-z0-9 -]*:.*## / { printf "  %-22s %s\n", $$1, $$2 }' Makefile

studies: $(READY) ## Fit the three studies and print their results
	@$(WITH_ARGS) "$(BIN)/pystanmodels" study all

wine coins home-runs: $(READY) ## Fit one study; DATA=FILE gives it your own file
	@$(WITH_ARGS) "$(BIN)/pystanmodels" study $@ $${DATA:+--data "$$DATA"}

fit: $(READY) ## Fit a regression: DATA=FILE FORMULA='y ~ x' [FAMILY=bernoulli] [ARGS='--save fit.nc']
	@test -n "$$DATA" && test -n "$$FORMULA" || { echo "Usage: make fit DATA=FILE FORMULA='y ~ x'" >&2; exit 1; }
	@$(WITH_ARGS) "$(BIN)/pystanmodels" fit "$$FORMULA" "$$DATA" $${FAMILY:+--family "$$FAMILY"}

test: $(READY) ## Run the tests; ARGS goes to pytest
	$(call run_tests,$(VENV))

test-313: $(READY) ## Run the tests in a fresh environment on Python 3.13
	@$(call find_python,3.13); $(UV) venv --clear --python "$$python" "$(VENV)-313"
	$(UV) pip install --python "$(VENV)-313" -r $(LOCK) -e .
	$(call run_tests,$(VENV)-313)

test-lowest: $(READY) ## Run the tests in a fresh environment with the oldest direct dependencies allowed
	@$(call find_python,3.12); $(UV) venv --clear --python "$$python" "$(VENV)-lowest"
	$(UV) pip compile --python "$(VENV)-lowest" --resolution lowest-direct pyproject.toml -o "$(VENV)-lowest/lowest.txt"
	$(UV) pip install --python "$(VENV)-lowest" -r "$(VENV)-lowest/lowest.txt" --group dev -e .
	$(call run_tests,$(VENV)-lowest)

platforms: $(READY) ## Check the types, and that the wheels and Stan resolve, for Linux, macOS and Windows
	"$(BIN)/mypy" --platform darwin
	"$(BIN)/mypy" --platform win32
	"$(BIN)/python" .ci/platforms.py

lint: $(READY) ## Check style, types, the direction of imports and the format of the Stan files
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	"$(BIN)/python" -m pystanmodels.engine.formatting --check

format: $(READY) ## Format the Python and Stan files
	"$(BIN)/ruff" check --select I --fix .
	"$(BIN)/ruff" format .
	"$(BIN)/python" -m pystanmodels.engine.formatting

lock: $(BIN)/uv ## Pin the development environment; ARGS=--upgrade moves to the newest versions
	@$(WITH_ARGS) $(UV) pip compile --universal --python-version 3.12 --no-header --no-annotate \
		--group dev pyproject.toml -o $(LOCK)

api: $(READY) ## Write docs/api.md from the docstrings
	"$(BIN)/python" docs/make_api.py

notebooks: $(READY) ## Run the notebooks into reports/; ARGS=--write stores the outputs in notebooks/
	@$(WITH_ARGS) "$(BIN)/python" notebooks/run.py

bench: $(READY) ## Measure speed against other libraries; ARGS=--help lists the options
	@$(WITH_ARGS) "$(BIN)/python" -m benchmarks

calibrate: $(READY) ## Run simulation-based calibration; ARGS=--help lists the options
	@$(WITH_ARGS) "$(BIN)/python" -m calibration

$(READY): pyproject.toml $(LOCK) | $(BIN)/uv
	@echo "Installing the locked packages into $(VENV)"
	@$(UV) pip install --python "$(VENV)" -r $(LOCK) -e .
	@touch "$@"

# uv installs the rest many times faster than pip.
$(BIN)/uv:
	@test -x "$(BIN)/python" || { $(call find_python,3.12 3.13 3.14); \
		echo "Creating $(VENV) with $$python"; "$$python" -m venv --without-pip "$(VENV)"; }
	@"$(BIN)/python" -m ensurepip >/dev/null
	@"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --constraint $(LOCK) uv
