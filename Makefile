PYTHON ?= python3.15
UV := .tools/bin/uv
RUN := $(UV) run --quiet
DEMO := --binary-dir demo

.PHONY: demo check lint test wheel benchmark pictures

demo: $(UV)
	@echo "The first run compiles perftui, which takes a minute or two."
	@$(RUN) perftui report -i demo/before.data $(DEMO)
	@echo
	@echo "More to try:"
	@echo "  .venv/bin/perftui diff demo/before.data demo/after.data $(DEMO)"
	@echo "  .venv/bin/perftui report -i demo/simulated-branches.data --branch-history $(DEMO)  # simulated branches"

check: lint test

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

test: $(UV)
	$(RUN) pytest -q

wheel: $(UV)
	tests/check-wheel $(UV)

benchmark: $(UV)
	$(RUN) python -m benchmark $(FLAGS)

pictures: $(UV)
	$(RUN) pytest -q --snapshot-update

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.14'
