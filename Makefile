PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: setup demo test lint bundle pursuit-bundle shadow-bundle benchmarks

# The runtime and the simulator, without PyTorch.
setup: .venv/.sitl

demo: setup
	$(BIN)/skyherd fly 3v3 --report
	$(BIN)/skyherd fly airport --report

test: .venv/.dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Train the shipped bundle again, from nothing.
bundle: .venv/.dev
	$(BIN)/skyherd train all
	$(BIN)/skyherd export runs/all --out sitl/bundles/game --force

# Over the controller that the shipped pursuit bundle holds.
pursuit-bundle: .venv/.dev
	$(BIN)/skyherd train pursuit
	$(BIN)/skyherd export runs/pursuit --out sitl/bundles/pursuit --force

shadow-bundle: .venv/.dev
	$(BIN)/skyherd train control --airframe aerosonde --steps 4000000 --mask forward_speed --mask side_speed --out runs/aerosonde
	$(BIN)/skyherd export runs/aerosonde --out runs/aerosonde/bundle --force
	$(BIN)/skyherd train shadow --bundle runs/aerosonde/bundle
	$(BIN)/skyherd export runs/shadow --out onboard/bundles/shadow --force

benchmarks: .venv/.dev
	$(PIP) --editable '.[benchmarks]'
	$(BIN)/python benchmarks/kernels.py
	$(BIN)/python benchmarks/simulation.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python -m benchmarks.speed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.sitl: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[sitl]'
	touch $@

.venv/.dev: .venv/.sitl
	$(PIP) --editable '.[dev]'
	touch $@
