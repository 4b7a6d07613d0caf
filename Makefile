# Each target creates .venv if it is missing. ARGS passes flags on: make train ARGS="--seed 1"
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check $(PIP_FLAGS) -e
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 8
# The extra that suits this machine's NVIDIA GPU, if it has one. To install none: make train CUDA=
CUDA = $(shell $(or $(wildcard $(BIN)/python),$(PYTHON)) -I agents/runs/hardware.py)

.PHONY: train benchmark gpu-report starts plugin test test-slow test-all test-newest lint docs browser

train: .venv/.installed $(addprefix .venv/.installed-,$(CUDA))
	$(BIN)/python -m agents.ppo --num-envs 4096 $(ARGS)

benchmark: .venv/.installed-dev $(addprefix .venv/.installed-,$(CUDA))
	$(BIN)/python -m benchmarks.steps_per_second $(ARGS)

gpu-report: .venv/.installed-dev $(addprefix .venv/.installed-,$(CUDA))
	$(BIN)/python -m benchmarks.report $(ARGS)

test: .venv/.installed-dev
	$(PYTEST) --dist loadfile $(ARGS)

test-slow: .venv/.installed-dev
	$(PYTEST) --dist worksteal -m "slow and not exhaustive" $(ARGS)

test-all: .venv/.installed-dev
	$(PYTEST) -m "" $(ARGS)

test-newest:
	bash .ci/newest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

docs: .venv/.installed-dev
	rm -rf build/manual && mkdir -p build/manual
	tar -cf - *.md docs notebooks/*.ipynb agents/rl/ppo.py agents/baselines/*.py | tar -xf - -C build/manual
	$(BIN)/zensical build --clean --strict

starts: plugin
	PYTHONPATH=.venv/cuda-plugin $(BIN)/python -m benchmarks.starts $(ARGS)

# It lets XLA compile for a GPU. It is kept apart, or JAX would look for a card at every start.
plugin: .venv/.installed-dev
	version=$$($(BIN)/python -c 'import importlib.metadata as m; print(m.version("jax"))') && \
		test -d .venv/cuda-plugin/jax_cuda13_pjrt-$$version.dist-info || \
		$(BIN)/python -m pip install --disable-pip-version-check $(PIP_FLAGS) --no-deps --upgrade \
		--target .venv/cuda-plugin jax-cuda13-plugin==$$version jax-cuda13-pjrt==$$version

# The browser tests skip without Chromium. This installs Debian's.
APT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -qq
browser:
	command -v chromium || { $(APT) update && \
		$(APT) install --no-install-recommends chromium fonts-liberation >/dev/null; }

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Python 3.11 or later is needed; name one with: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.installed-cuda .venv/.installed-cuda12: .venv/.installed-%: .venv/.installed
	$(INSTALL) ".[$*]"
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch $@ .venv/.installed
