PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4
# These need neither torch nor the responder.
QUICK := tests/agents tests/cluster tests/commands tests/host tests/shell tests/tasks \
	tests/env/test_environment.py tests/env/test_episode.py tests/graders/test_repair.py tests/graders/test_scores.py \
	tests/faults/test_every_fault.py::test_the_expert_earns_the_full_score \
	tests/server/test_routes.py tests/test_import_circles.py tests/test_project.py

# The tests start Python many times, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test-quick test test-long lint bench space

run: .venv/has-package
	$(BIN)/oncall-env serve

test-quick: .venv/has-test
	$(PYTEST) --dist loadfile $(QUICK)

test: .venv/has-extras
	$(PYTEST) --dist loadfile

# Shared out test by test, since one file holds much of the work.
test-long: .venv/has-extras
	$(PYTEST) --dist worksteal --long -m long

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-package
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.hostile

# From a copy of what git tracks: `openenv push` would send all that lies in the checkout, such as runs and logs.
space: .venv/has-package
	@test -n "$$SPACE" || { echo 'Name the Space: make space SPACE=YOUR-NAME/oncall-env' >&2; exit 2; }
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && git checkout-index --all --prefix="$$copy/" \
		&& $(BIN)/openenv push "$$copy" --repo-id "$$SPACE"

.venv/has-package: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@

.venv/has-test: .venv/has-package
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[test]'
	touch $@

.venv/has-extras: .venv/has-test
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[test,train,responder]' $(TORCH)
	touch $@

.venv/has-lint: .venv/has-package
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[lint,responder]'
	touch $@
