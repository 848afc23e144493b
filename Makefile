# A thin front to the presets of CMakePresets.json. docs/development.md describes the targets.
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: demo setup build models test test-converted test-arm test-hexagon test-threads test-full \
  sanitize fuzz emulate wheel bench report lint format docs

ifneq ($(wildcard ../shared/models),)
export VEERY_TEST_DATA ?= $(abspath ../shared)
endif
ifneq ($(shell command -v ccache),)
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
endif
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

NEEDS = build python test
RELEASE = build/release
PYTHON = PYTHONPATH=$(CURDIR)/$(RELEASE)/python .venv/bin/python
REQUIRE_DATA = $(if $(filter-out 0,$(REQUIRED)),--require-data)
PYTEST = $(PYTHON) -m pytest $(REQUIRE_DATA)
# The command's tests, on another build of it or under an emulator; small models unless FULL is set.
COMMAND_TESTS = $(PYTEST) tests/python/test_command_models.py $(if $(FULL),--slow)
FUZZ = $(PYTHON) scripts/fuzz.py $(REQUIRE_DATA)
CONVERTERS = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/veery/converters/bin/python
# An emulator would run the OpenCL driver's whole compiler.
WITHOUT_OPENCL = VEERY_OPENCL_DEVICE=none
NEHALEM = qemu-x86_64 -cpu Nehalem
CXX_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.cc' '*.h')
build_preset = cmake --preset $(1) --log-level=WARNING >/dev/null && cmake --build --preset $(1)

demo:
	@$(MAKE) setup NEEDS=build
	$(call build_preset,command)
	$(RELEASE)/veery run examples/shapes.tflite examples/star.png --labels examples/shapes.txt --top 3

setup:
	@scripts/setup.sh $(NEEDS)

build: setup
	$(call build_preset,release)

models: setup
	@if [ -n "$$($(PYTHON) -m bench.data $(SET))" ]; then \
	  scripts/setup.sh models && $(PYTHON) -m bench.make_models $(SET); fi

test: build $(if $(VEERY_TEST_DATA),models)
	$(RELEASE)/tests/veery_tests --gtest_brief=1
	$(PYTEST) $(if $(FULL),--slow) $(ARGS)

test-converted: build
	@scripts/setup.sh converters
	$(CONVERTERS) -m bench.convert_keras
	$(CONVERTERS) -m bench.convert_torch
	$(PYTEST) tests/python/test_converted.py --converted $(ARGS)

test-arm: build
	FULL=$(or $(FULL),0) $(WITHOUT_OPENCL) scripts/test_arm.sh $(REQUIRE_DATA)

test-hexagon: NEEDS += hexagon
test-hexagon: build
	VEERY_REQUIRE_HEXAGON=1 $(RELEASE)/tests/veery_tests --gtest_brief=1 --gtest_filter='Hexagon*'
	$(PYTEST) -m hexagon --slow --require-hexagon $(ARGS) \
	  tests/python/test_hexagon.py tests/python/test_nnapi_conformance.py
	.venv/bin/python scripts/hexagon_packets.py $(RELEASE)/src/hexagon/dsp.elf

# ThreadSanitizer cannot start under some kernels' address randomization.
test-threads: setup
	$(call build_preset,threads)
	setarch -R build/threads/tests/veery_thread_tests --gtest_brief=1

test-full:
	@$(MAKE) setup NEEDS="browser hexagon sanitizers"
	@$(MAKE) lint test test-hexagon test-converted test-threads sanitize emulate test-arm FULL=1

wheel:
	@scripts/wheel.sh

sanitize fuzz: NEEDS += sanitizers
sanitize: build
	$(call build_preset,sanitize)
	build/sanitize/tests/veery_tests --gtest_brief=1
	$(PYTEST) tests/python/test_command*.py $(if $(FULL),--slow) --command build/sanitize/veery
	$(FUZZ) --runs 3000

fuzz: build
	$(call build_preset,sanitize)
	$(FUZZ) --seconds $(or $(SECONDS_EACH),1200) $(TARGETS)

emulate: build
ifeq ($(shell uname -m),x86_64)
	@$(MAKE) setup NEEDS=emulation
	$(WITHOUT_OPENCL) $(NEHALEM) $(RELEASE)/tests/veery_tests --gtest_brief=1
	$(COMMAND_TESTS) --command '$(NEHALEM) $(RELEASE)/veery'
else
	@echo "skipped: emulating an old x86-64 processor needs an x86-64 build"
endif

# Only the table goes to standard output.
bench:
	@$(MAKE) build models NEEDS="build python bench" >&2
	@$(PYTHON) -m bench $(ARGS)

report:
	@$(MAKE) build models NEEDS="build python bench"
	@$(MAKE) models SET=variants NEEDS="build python bench"
	$(PYTHON) -m bench.report $(ARGS)

lint:
	@$(MAKE) build NEEDS="$(NEEDS) lint"
	@clang-format --dry-run --Werror $(CXX_FILES)
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	$(PYTHON) scripts/tidy.py $(RELEASE)

docs: build
	PYTHONPATH=$(RELEASE)/python:tests/python .venv/bin/python -m generator.docs

format:
	@$(MAKE) setup NEEDS=lint
	@clang-format -i $(CXX_FILES)
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format
