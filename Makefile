# The front door to the CMake build. Each target first installs the packages that it lacks.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
SINEW_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sinew
export SINEW_CACHE

PACKAGES = gcc:cc libc6-dev cmake:cmake pkg-config:pkg-config libjson-c-dev libpcre2-dev \
           libutf8proc-dev nettle-dev libjpeg-dev libpng-dev libwebp-dev libgif-dev libcmocka-dev \
           libcurl4-openssl-dev:curl-config ca-certificates
HEXAGON_PACKAGES = clang-19:clang-19 lld-19:ld.lld-19
ORACLE = tools/oracle-python
LANGUAGE_ORACLE = tools/language-python
MAKEFLAGS += --no-print-directory

.PHONY: all configure everything test demo lint test-sanitizers test-emulated test-full parity \
        bench bench-language bench-kernels hexagon hexagon-sim test-hexagon clean
.NOTPARALLEL:

all: configure
	@cmake --build $(BUILD) -j $(JOBS) --target sinew sinew_static sinew_shared

configure:
	@tools/install-packages $(PACKAGES)
	@cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF $(CMAKE_FLAGS)

everything: configure
	@cmake --build $(BUILD) -j $(JOBS)

test: everything
	cd $(BUILD) && ctest -j $(JOBS) --output-on-failure $(CTEST_FLAGS)

demo: configure
	@cmake --build $(BUILD) -j $(JOBS) --target tabletop
	$(BUILD)/tabletop examples/tabletop/policy --require 90 --animation $(BUILD)/tabletop.gif

hexagon: configure
	@tools/install-packages $(HEXAGON_PACKAGES)
	@cmake --build $(BUILD) -j $(JOBS) --target hexagon

hexagon-sim: configure
	@tools/install-packages $(HEXAGON_PACKAGES) qemu-user:qemu-hexagon
	@cmake --build $(BUILD) -j $(JOBS) --target hexagon_sim

lint: configure
	@tools/install-packages git:git clang-format:clang-format clang-tidy:clang-tidy python3-venv \
	    clang-tidy-19:clang-tidy-19
	.ci/lint $(BUILD)

# These choose the tests, and CI narrows them. Those of kernels say nothing about threads.
ADDRESS_FLAGS ?=
THREAD_FLAGS ?= -E kernels
test-sanitizers:
	$(MAKE) test BUILD=$(BUILD)/address CTEST_FLAGS="$(ADDRESS_FLAGS)" \
	    CMAKE_FLAGS="-DSINEW_SANITIZERS=address,undefined"
	$(MAKE) test BUILD=$(BUILD)/thread CTEST_FLAGS="$(THREAD_FLAGS)" \
	    CMAKE_FLAGS="-DSINEW_SANITIZERS=thread"

test-emulated: everything
	@tools/install-packages qemu-user:qemu-x86_64
	tests/emulated.sh $(BUILD)

HEXAGON_FLAGS ?= -R '^(link|dsp|npu)/|[/_]npu'
test-hexagon: everything hexagon-sim
	@tools/install-packages llvm-19:llvm-objdump-19 python3:python3
	python3 tests/link/check_skels.py $(BUILD)/dsp
	python3 tests/link/bad_skels.py
	cd $(BUILD) && SINEW_TEST_ENGINE=qemu ctest -j $(JOBS) --output-on-failure $(HEXAGON_FLAGS)

parity: all
	$(ORACLE) tests/oracle/parity.py $(BUILD)/sinew $(SINEW_CACHE)/full-size
	$(LANGUAGE_ORACLE) tests/oracle/language_parity.py $(BUILD)/sinew $(SINEW_CACHE)/full-size

test-full: test test-sanitizers test-emulated test-hexagon parity
	$(ORACLE) tests/oracle/real_tokenizers.py $(BUILD)
	$(ORACLE) tests/oracle/real_templates.py $(BUILD) "$$($(LANGUAGE_ORACLE) tests/oracle/llama_cpp.py)"
	$(ORACLE) tests/oracle/real_hub.py $(BUILD)/sinew
	$(ORACLE) examples/tabletop/evaluate.py $(BUILD)/tabletop

bench: all
	$(ORACLE) bench/peers.py $(BUILD)/sinew $(SINEW_CACHE)/full-size $(BENCH_FLAGS)

bench-language: all
	$(LANGUAGE_ORACLE) bench/language.py $(BUILD)/sinew $(SINEW_CACHE)/full-size $(BENCH_FLAGS)

bench-kernels: everything
	$(BUILD)/tests/test_kernels --time
	$(BUILD)/tests/test_quantised_kernels --time

clean:
	rm -rf $(BUILD)
