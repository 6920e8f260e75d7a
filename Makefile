PYTHON ?= python3.15
UV := .tools/bin/uv
RUN := $(UV) run --quiet

.PHONY: check lint test

check: lint test

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

test: $(UV)
	$(RUN) pytest -q

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.14'
