# make        set up and build: leaves .venv/bin/tilewright and .venv/bin/python
# make demo   compile a pretrained model for both chips, run it, and compare with onnxruntime
# make test   run every test; ARCH=grayskull or ARCH=wormhole_b0 narrows it to one chip
# make device-tools  install ttnn and a simulator into .venv-device, to run kernels with no card
# make bench  build the benchmarks of bench/ into build/release/bin
# make lint   check formatting and types; `make tidy` runs clang-tidy, `make format` reformats

PYTHON ?= python3
ARCH ?=
JOBS ?= $(shell nproc)
WERROR ?= OFF
DEMO_FLAGS ?=
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= run-clang-tidy-22

BUILD := build/release
VENV := .venv
PIP := $(VENV)/bin/python -m pip --disable-pip-version-check
# The tested versions need Python 3.11. With 3.10, pip takes the newest that support it.
CONSTRAINTS = $$($(VENV)/bin/python -c \
  'import sys; print("-c constraints.txt" if sys.version_info >= (3, 11) else "")')
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

ifneq ($(filter-out grayskull wormhole_b0,$(ARCH)),)
$(error ARCH must be grayskull or wormhole_b0)
endif
export TILEWRIGHT_TEST_ARCH := $(ARCH)

SYSTEM_PACKAGES := g++ libboost-graph-dev libcli11-dev libeigen3-dev libfmt-dev libgtest-dev \
  libyaml-cpp-dev libzip-dev nlohmann-json3-dev pkg-config
ifeq ($(filter-out /usr/bin/%,$(shell command -v $(PYTHON))),)
SYSTEM_PACKAGES += python3-dev python3-venv
endif

LAYERS := support arch ir cost netlist placer balancer backends analysis compiler cli
BUILD_INPUTS := CMakeLists.txt python/CMakeLists.txt $(shell find cmake $(LAYERS) python/bindings)
CXX_FILES = $(shell find $(LAYERS) python tests bench examples -name '*.cpp' -o -name '*.h')

.PHONY: all bench demo device-tools test test-cpp test-python sanitize lint tidy format clean
.NOTPARALLEL:

all: $(BUILD)/installed

$(VENV)/tools: pyproject.toml constraints.txt
	scripts/install-system-packages $(SYSTEM_PACKAGES)
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(PIP) install -q $(CONSTRAINTS) cmake ninja numpy onnx pybind11 scikit-build-core
	touch $@

# The package is editable, and its build directory is kept, so the C++ tests share its libraries.
$(BUILD)/installed: $(VENV)/tools $(BUILD_INPUTS)
	@echo "Building tilewright. The first time takes several minutes."
	$(PIP) install -v $(CONSTRAINTS) --no-build-isolation -e . --config-settings=build-dir=$(BUILD) \
	  --config-settings=cmake.define.TILEWRIGHT_TESTS=ON \
	  --config-settings=cmake.define.TILEWRIGHT_WERROR=$(WERROR)
	touch $@

# Installs one of pyproject.toml's extras.
$(VENV)/extra-%: $(VENV)/tools | $(BUILD)/installed
	$(PIP) install -q $(CONSTRAINTS) 'tilewright[$*]'
	touch $@

device-tools: .venv-device/ready

.venv-device/ready: scripts/install-device-tools
	$(PYTHON) $< .venv-device
	touch $@

demo: all $(VENV)/extra-demo
	$(VENV)/bin/python examples/demo.py $(DEMO_FLAGS)

bench: all $(VENV)/extra-test
	cmake --build $(BUILD) --target benchmarks

test: test-cpp test-python

test-cpp: all
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

test-python: all $(VENV)/extra-test
	scripts/install-system-packages --optional chromium
	$(VENV)/bin/python -m pytest

# The C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer. Those slow them some
# thirtyfold, so the tests on Tenstorrent's files and the longest others are left to `make test`.
sanitize: $(VENV)/tools
	cmake -S . -B build/sanitize -G Ninja -DTILEWRIGHT_TESTS=ON -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS='-O0 -fsanitize=address,undefined -fno-sanitize-recover=all'
	cmake --build build/sanitize
	TILEWRIGHT_VENDOR_DIR= GTEST_FILTER='-*SkippingSteadyInputs*:*ProneToStalls*' \
	  ctest --test-dir build/sanitize --parallel $(JOBS) --output-on-failure

lint: all $(VENV)/extra-lint
	ruff format --check .
	ruff check .
	mypy
	scripts/install-system-packages --optional $(CLANG_FORMAT)
	@if command -v $(CLANG_FORMAT); then $(CLANG_FORMAT) --dry-run --Werror $(CXX_FILES); \
	else echo "No $(CLANG_FORMAT) here: the C++ layout is not checked."; fi

# FILES narrows it, as in: make tidy FILES=balancer/balance.cpp
# So does SINCE, to what a change since that commit affects. It reads each source alone, not in its
# unit of the build, and so also finds a missing include.
# The build judges compiler warnings, and its flags for those may be ones that Clang lacks.
FILES ?= $(if $(SINCE),$(shell scripts/affected-sources $(SINCE)),$(filter %.cpp,$(CXX_FILES)))
tidy: $(VENV)/tools
	scripts/install-system-packages clang-tidy-22
	cmake -S . -B build/tidy -G Ninja -DTILEWRIGHT_UNITY=OFF -DTILEWRIGHT_TESTS=ON \
	  -DTILEWRIGHT_PYTHON=ON -Dpybind11_DIR=$$($(VENV)/bin/python -m pybind11 --cmakedir)
	$(if $(FILES),@$(CLANG_TIDY) -p build/tidy -j $(JOBS) -quiet -extra-arg=-w \
	  -removed-arg=-fno-thread-jumps $(FILES))

format: $(VENV)/extra-lint
	ruff format .
	@$(CLANG_FORMAT) -i $(CXX_FILES)

clean:
	rm -rf $(BUILD) build/sanitize build/tidy $(VENV)
