PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: run test lint bench space

run: .venv/has-package
	$(BIN)/oncall-env serve

test: .venv/has-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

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
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[test,train,responder]' $(TORCH)
	touch $@

.venv/has-lint: .venv/has-package
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[lint,responder]'
	touch $@
