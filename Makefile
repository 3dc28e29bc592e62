PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint tables benchmark reports bytecode clean

run: $(VENV)/.core bytecode
	$(BIN)/convproof run studies/xor.toml --out out/xor

# The tests compile kernels for many odd activations, so they get a cache of their own.
# OpenBLAS's idle threads would spin on the other worker's core.
test: $(VENV)/.test bytecode
	CONVPROOF_CACHE=$(abspath $(VENV))/kernels OPENBLAS_THREAD_TIMEOUT=20 \
		$(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

tables: $(VENV)/.core
	$(BIN)/python -m tests.tables

benchmark: $(VENV)/.benchmarks bytecode
	$(BIN)/python -m benchmarks

# Each folder is removed first: git tracks only part of it, and stored results outlive edits to the
# engine.
STUDIES := xor xor-certified xor-bias late-failure classification regression channel never-rises \
	scaling map split-or-complex batch-or-online smoothed-l1-2 adam-heavy-ball \
	iris-certified diabetes-certified
CLAIMS := zhang2009-corrected sharp deep
reports: $(VENV)/.datasets bytecode
	rm -rf $(addprefix reports/,$(STUDIES) audit $(addprefix claims/,$(CLAIMS) sharp-plus-1))
	for name in $(STUDIES); do \
		$(BIN)/convproof run studies/$$name.toml --out reports/$$name || exit 1; done
	$(BIN)/convproof certify studies/xor-certified.toml --eta 0.1 --seed 0 --out reports/xor-certified
	$(BIN)/convproof certify studies/iris-certified.toml --eta 0.004 --seed 0 --seconds 300 \
		--out reports/iris-certified
	$(BIN)/convproof certify studies/diabetes-certified.toml --eta 4e-4 --seed 0 --seconds 300 \
		--out reports/diabetes-certified
	$(BIN)/convproof certify studies/late-failure.toml --eta 0.1 --seed 62 --seconds 120 \
		--out reports/late-failure; test $$? = 1
	$(BIN)/convproof audit --out reports/audit
	for name in $(CLAIMS); do \
		$(BIN)/convproof check $$name --trials 1000000 --out reports/claims/$$name || exit 1; done
	$(BIN)/convproof check studies/claims/sharp-plus-1.toml --out reports/claims/sharp-plus-1; \
		test $$? = 1

# pip compiles what it installs, but not a package that is installed in place.
bytecode: $(VENV)/.core
	@$(BIN)/python -m compileall -q convproof

$(VENV)/.core: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --compile --editable .
	@touch $@

$(addprefix $(VENV)/.,test lint benchmarks cuda datasets): $(VENV)/.%: $(VENV)/.core
	$(BIN)/python -m pip install --quiet --compile --editable ".[$*]"
	@touch $@

clean:
	rm -rf $(VENV) .mypy_cache .pytest_cache .ruff_cache .hypothesis
