PYTHON ?= python$(file <.python-version)
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/.installed $(BIN)/psi4 $(BIN)/mongod

.venv/.installed: pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

.conda/.installed: conda-packages.txt
	@test -n "$(CONDA)" || { echo "Psi4 and MongoDB come from conda-forge. Install micromamba" \
	  "(https://mamba.readthedocs.io) or conda, and run make again. 'make demo' needs neither." >&2; \
	  exit 1; }
	$(CONDA) $(if $(wildcard .conda/conda-meta),install,create) --yes --quiet \
	  --prefix $(CURDIR)/.conda --override-channels --channel conda-forge --file $<
	touch $@

$(BIN)/psi4 $(BIN)/mongod: | .venv/.installed .conda/.installed
	ln -sf ../../.conda/bin/$(@F) $@

demo: .venv/.installed
	$(BIN)/chromo run tutorials/demo.yaml --dir demo
	$(BIN)/python tutorials/check_hit.py demo
	@$(BIN)/chromo report demo

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: install lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal
