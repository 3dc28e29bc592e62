PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint benchmark bytecode clean

run: $(VENV)/.core bytecode
	$(BIN)/convproof run studies/xor.toml --out reports/xor

# The tests compile kernels for many odd activations, so they get a cache of their own.
test: $(VENV)/.test bytecode
	CONVPROOF_CACHE=$(abspath $(VENV))/kernels $(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/.benchmarks bytecode
	$(BIN)/python -m benchmarks

# pip compiles what it installs, but not a package that is installed in place.
bytecode: $(VENV)/.core
	@$(BIN)/python -m compileall -q convproof

$(VENV)/.core: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --compile --editable .
	@touch $@

$(addprefix $(VENV)/.,test lint benchmarks cuda): $(VENV)/.%: $(VENV)/.core
	$(BIN)/python -m pip install --quiet --compile --editable ".[$*]"
	@touch $@

clean:
	rm -rf $(VENV) .mypy_cache .pytest_cache .ruff_cache .hypothesis
