PYTHON ?= python3
PORT ?= 8000
UV := .tools/bin/uv
RUN := $(UV) run --locked
PARALLEL := --numprocesses 3 --dist loadfile
# The long runs have tests with time limits, which a third process on two cores would starve.
IN_PAIRS := --numprocesses 2 --dist loadfile

.PHONY: demo serve sign-in test test-slow test-servers lint format types bench bench-quick lock

demo: $(UV)
	$(RUN) --no-dev leadline demo

serve: $(UV)
	$(RUN) --no-dev leadline serve --port $(PORT)

sign-in: $(UV)
	@$(RUN) --no-dev leadline sign-in --url http://127.0.0.1:$(PORT)

test: $(UV)
	$(RUN) pytest $(PARALLEL) -m "not slow"

# The manual's examples, every metric through HTTP, the statistical checks and the fault runs.
test-slow: $(UV)
	$(RUN) pytest $(IN_PAIRS) -m slow

# What touches a database, now on PostgreSQL, with the tests that need SeaweedFS, nginx and Compose.
test-servers: $(UV)
	$(RUN) pytest $(IN_PAIRS) --servers tests/operations tests/worker tests/api tests/db tests/web/test_pages.py

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

format: $(UV)
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

types: $(UV)
	$(RUN) python tools/client_types.py
	$(RUN) ruff format client/leadline/types.py

bench: $(UV)
	$(RUN) --group peers python -m benchmarks $(ONLY)

bench-quick: $(UV)
	$(RUN) --group peers python -m benchmarks --quick $(ONLY)

lock: $(UV)
	$(UV) lock

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet "uv>=0.14,<0.15"
