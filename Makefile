# The README's commands. Each installs what it needs and the machine lacks; `cmake` alone builds offline.
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
FILTER ?=
FUZZ ?= wgsl npy cache
FUZZ_SECONDS ?= 1800
export CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)
# So that any Vulkan loader finds the lavapipe that set-up installs.
export VK_ADD_DRIVER_FILES ?= $(CURDIR)/.deps/mesa/share/vulkan/icd.d

PREPARE = python3 tools/prepare.py
CONFIGURE = cmake -B build --log-level=WARNING $(CMAKE_FLAGS)
BUILD = cmake --build build -j $(JOBS)
CTEST = cd build && ctest -j $(JOBS) --output-on-failure
VENV = .deps/venv/bin

.PHONY: all demo test test-long fuzz cross bench lint install clean test-programs
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all:
	@$(PREPARE) build
	$(CONFIGURE)
	$(BUILD)
	@$(PREPARE) gpu

demo:
	@$(PREPARE) demo
	$(CONFIGURE)
	$(BUILD) --target plait_cli demo fluid
	@$(PREPARE) gpu
	build/demo build/demo.png

test-programs:
	@$(PREPARE) tests
	$(CONFIGURE)
	$(BUILD) --target all tests
	@$(PREPARE) gpu

test: test-programs
	$(CTEST) --no-tests=error -LE long
	$(VENV)/python -m pytest -m "not long"

# pytest's status 5 says that no test is marked long.
test-long: test-programs
	@$(PREPARE) long-tests
	$(BUILD) --target long_tests
	$(CTEST) -L long
	$(VENV)/python -m pytest -m long || [ $$? = 5 ]

# Each corpus grows from run to run. The first finding ends the goal, and its input is left beside the corpus.
fuzz:
	@$(PREPARE) fuzz
	cmake -B build-fuzz --log-level=WARNING $(CMAKE_FLAGS) -DCMAKE_C_COMPILER=clang \
	    -DPLAIT_SANITIZE=address,undefined,fuzzer-no-link -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1'
	cmake --build build-fuzz -j $(JOBS) --target $(FUZZ:%=fuzz_%) $(FUZZ:%=fuzzer_%)
	cd build-fuzz && for name in $(FUZZ); do mkdir -p $$name && tests/fuzz_$$name $$name && \
	    tests/fuzzer_$$name -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=300 -print_final_stats=1 \
	    -dict=$$name/dictionary -artifact_prefix=$$name/ $$name/corpus || exit 1; done

CROSS_TARGETS = aarch64-macos aarch64-linux-gnu x86_64-linux-musl
CROSS_TARGET = $(if $(filter 1,$(words $(TARGET))),$(filter $(CROSS_TARGETS),$(TARGET)))

# The library and the program for another system, in build-TARGET/. For a Linux it then runs tests on `reference`.
cross: export ZIG_GLOBAL_CACHE_DIR = $(CURDIR)/build-zig-cache
cross: export ZIG_LOCAL_CACHE_DIR = $(CURDIR)/build-zig-cache
cross:
	$(if $(CROSS_TARGET),,$(error TARGET is '$(TARGET)'. Fix: run `make cross TARGET=T`, where T is one of $(CROSS_TARGETS)))
	@$(PREPARE) $(TARGET)
	cmake -B build-$(TARGET) --log-level=WARNING $(CMAKE_FLAGS) -DCMAKE_TOOLCHAIN_FILE='$(CURDIR)/cmake/zig.cmake' \
	    -DPLAIT_CROSS_TARGET=$(TARGET) -DPLAIT_ZIG='$(CURDIR)/.deps/zig/ziglang/zig'
	cmake --build build-$(TARGET) -j $(JOBS) --target plait_cli $(if $(findstring linux,$(TARGET)),cross_tests)
	$(if $(findstring linux,$(TARGET)),cd build-$(TARGET) && ctest -j $(JOBS) --output-on-failure --no-tests=error -L cross)

# Without a peer, its rows are reported as absent. Status 2 says that the filter matches none of a program's rows.
bench:
	-@$(PREPARE) bench
	@$(MAKE) all
	build/plait-bench '$(FILTER)'; native=$$?; python3 bench/ops.py build/libplait.so '$(FILTER)'; ops=$$?; \
	PYTHONPATH=build/python:examples python3 bench/python_rows.py '$(FILTER)'; python=$$?; \
	python3 bench/ranks.py build '$(FILTER)'; \
	case $$native$$ops$$python$$? in 2222) exit 1 ;; [02][02][02][02]) ;; *) exit 1 ;; esac

SOURCES = $(shell find include src cli python examples bench tests tools -name '*.[ch]' -o -name '*.cu')

lint:
	@$(PREPARE) tests lint
	$(CONFIGURE)
	$(BUILD)
	@echo clang-format && clang-format --dry-run --Werror $(SOURCES)
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/python -m mypy
	python3 tools/layers.py build
	python3 tools/tidy.py build

install: all
	cmake --install build --prefix '$(PREFIX)'

clean:
	rm -rf build build-*
