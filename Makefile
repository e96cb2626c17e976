PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed .venv/.kernels

.PHONY: demo test test-slow test-lowest lint openapi lock peers

demo: $(READY)
	$(BIN)/medley demo $(if $(PORT),--port $(PORT))

test: $(READY) .venv/.developing
	$(BIN)/pytest -n 2 -m "not slow"

test-slow: $(READY) .venv/.developing
	$(BIN)/pytest -n 2 -m slow

# The quick tests on the lowest versions that pyproject.toml allows, in an environment of their own.
test-lowest: .venv/.developing
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip compile -q --no-deps --resolution lowest-direct pyproject.toml -o .venv-lowest/lowest.txt
	$(BIN)/uv pip install -q --python .venv-lowest -c .venv-lowest/lowest.txt -e '.[dev]'
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/kernels .venv-lowest/bin/pytest -n 2 -m "not slow"

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/.installed
	$(BIN)/medley openapi > openapi.json

# Add --upgrade to both lines to move to newer releases.
lock:
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate --extra dev pyproject.toml -o requirements-dev.lock
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate -c requirements-dev.lock pyproject.toml -o requirements.lock

# The libraries that benchmarks/ measures against. myFM needs an older setuptools than LensKit asks for.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -r benchmarks/peers/requirements.txt
	.venv-peers/bin/pip install "setuptools<80"
	$(PYTHON) -m venv .venv-peers/rectools
	.venv-peers/rectools/bin/pip install -r benchmarks/peers/requirements-rectools.txt

.venv/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.lock
	$(BIN)/pip install -q --no-deps -e .
	@touch $@

.venv/.developing: .venv/.installed requirements-dev.lock
	$(BIN)/pip install -q -r requirements-dev.lock
	@touch $@

# numba does not notice when a kernel that another one calls has changed in a different file.
.venv/.kernels: $(shell grep -rlE '^@(kernel|_typed)' app models --include='*.py') | .venv/.installed
	@find app models -name '*.nb[ic]' -delete
	@touch $@
