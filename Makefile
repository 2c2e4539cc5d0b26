# The front door to the CMake build. Each target first installs the packages that it lacks.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
SINEW_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sinew
export SINEW_CACHE

PACKAGES = gcc:cc libc6-dev cmake:cmake pkg-config:pkg-config libjson-c-dev libpcre2-dev \
           libutf8proc-dev nettle-dev libjpeg-dev libpng-dev libwebp-dev libgif-dev libcmocka-dev \
           libsimde-dev libcurl4-openssl-dev:curl-config ca-certificates $(SERVER_PACKAGES) \
           protobuf-c-compiler:protoc-c dpkg-dev:dpkg-shlibdeps file:file
SERVER_PACKAGES = libmicrohttpd-dev libwslay-dev libzmq3-dev libnghttp2-dev libmsgpack-dev \
                  libprotobuf-c-dev
HEXAGON_PACKAGES = clang-19:clang-19 lld-19:ld.lld-19
ARM_COMPILER = gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc libc6-dev-arm64-cross
ARM_PACKAGES = libc6-dev libjson-c-dev libpcre2-dev libutf8proc-dev nettle-dev libjpeg-dev \
               libpng-dev libwebp-dev libcurl4-openssl-dev libcmocka-dev $(SERVER_PACKAGES)
ARM_SYSROOT = $(SINEW_CACHE)/aarch64-sysroot
ARM_BUILD = $(BUILD)/aarch64-build
ORACLE = tools/oracle-python
LANGUAGE_ORACLE = tools/language-python
MAKEFLAGS += --no-print-directory

.PHONY: all configure everything test demo lint test-sanitizers test-emulated test-full parity \
        ceilings bench bench-language bench-report bench-kernels hexagon hexagon-sim \
        test-hexagon aarch64 test-aarch64 test-clients parity-hexagon bench-hexagon bench-arm \
        parity-published parity-published-language bench-published bench-authors \
        bench-serving bench-stream bench-scaling install deb deb-aarch64 test-readme test-python \
        wheel test-address test-threads test-sweeps fuzzers fuzz test-fuzz coverage clean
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

# The NPU's programs go along if they have been built, so they must not be stale.
INSTALLED = all $(if $(wildcard $(BUILD)/dsp/*_skel.so),hexagon)
install: $(INSTALLED)
	@packaging/install $(BUILD) "$(PREFIX)"

deb: $(INSTALLED)
	@cpack --config $(BUILD)/CPackConfig.cmake

deb-aarch64: aarch64
	@cpack --config $(ARM_BUILD)/CPackConfig.cmake -B $(abspath $(BUILD))

hexagon: configure
	@tools/install-packages $(HEXAGON_PACKAGES)
	@cmake --build $(BUILD) -j $(JOBS) --target hexagon

hexagon-sim: configure
	@tools/install-packages $(HEXAGON_PACKAGES) qemu-user:qemu-hexagon
	@cmake --build $(BUILD) -j $(JOBS) --target hexagon_sim

# Boards differ in the versions of their libraries, so all but libc and libcurl are linked in.
aarch64: hexagon
	@tools/install-packages $(ARM_COMPILER) qemu-user:qemu-aarch64
	@tools/aarch64-sysroot $(ARM_SYSROOT) $(ARM_PACKAGES)
	@cmake -S . -B $(ARM_BUILD) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
	    -DCMAKE_TOOLCHAIN_FILE=$(CURDIR)/tools/aarch64.cmake -DCMAKE_SYSROOT=$(ARM_SYSROOT) \
	    -DSINEW_STATIC_DEPENDENCIES=ON -DSINEW_TESTS=ON -DSINEW_EXAMPLES=OFF \
	    -DSINEW_NPU_PROGRAMS=$(abspath $(BUILD))/dsp $(CMAKE_FLAGS)
	@cmake --build $(ARM_BUILD) -j $(JOBS) --target sinew sinew-server sinew_shared sinew_static
	@mkdir -p $(BUILD)/aarch64
	@cp -R $(ARM_BUILD)/sinew $(ARM_BUILD)/sinew-server $(ARM_BUILD)/libsinew.so* \
	    $(BUILD)/dsp/libsinew_v*_skel.so include $(BUILD)/aarch64
	@echo "Copy $(BUILD)/aarch64 to the board; see docs/boards.md."

# clang-tidy's own default. Its time is nearly all the analyser's, so CI allows fewer.
ANALYSER_STATES ?= 225000
lint: configure
	@tools/install-packages git:git clang-format:clang-format clang-tidy:clang-tidy python3-venv \
	    clang-tidy-19:clang-tidy-19 $(ARM_COMPILER)
	.ci/lint $(BUILD) $(ANALYSER_STATES)

test-sanitizers: test-address test-threads

test-address:
	$(MAKE) test BUILD=$(BUILD)/address CMAKE_FLAGS=-DSINEW_SANITIZERS=address,undefined

# The tests left out say nothing about threads, or run every model on the DSP's scalar kernels,
# which is too slow under TSan. CI narrows the rest.
UNTHREADED = kernels|first_rows|dsp_(commands|products)|npu_(parity|same_bytes|split|calls)
THREAD_TESTS ?= .
test-threads:
	$(MAKE) test BUILD=$(BUILD)/thread CTEST_FLAGS="-E '$(UNTHREADED)' -R '$(THREAD_TESTS)'" \
	    CMAKE_FLAGS="-DSINEW_SANITIZERS=thread -DSINEW_TEST_FILTER='$(THREAD_TESTS)'"

# The fuzzers' build has ASan and UBSan, so it also serves for a sample of the tests.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=
ADDRESS_TESTS ?= ^(base|format|graph)/
FUZZ_BUILD = BUILD=$(BUILD)/fuzz CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang-19 -DSINEW_FUZZERS=ON \
             -DSINEW_EXAMPLES=OFF -DSINEW_TEST_FILTER='$(ADDRESS_TESTS)'"
fuzzers:
	@tools/install-packages $(HEXAGON_PACKAGES) libclang-rt-19-dev llvm-19:llvm-symbolizer-19
	@$(MAKE) configure $(FUZZ_BUILD)
	@cmake --build $(BUILD)/fuzz -j $(JOBS) --target fuzzers

fuzz: fuzzers
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-fuzz: fuzzers
	tests/fuzz/run $(BUILD)/fuzz short $(FUZZ_TARGETS)
	$(MAKE) test $(FUZZ_BUILD) CTEST_FLAGS="-R '$(ADDRESS_TESTS)'"

# What `make test` does for a few fixtures and seeds, this does for all fixtures and for thousands.
test-sweeps: everything
	cd $(BUILD) && SINEW_SWEEP=1 SINEW_SEEDS=0-1999 ctest -j $(JOBS) --output-on-failure \
	    -R 'as_saved|spoilt|extremes|random_graphs'
	$(BUILD)/tests/test_faults --every

# A counter of one byte only says that its line ran, so threads cannot spoil it.
COVERAGE_FLAGS = -O2 -fprofile-instr-generate -fcoverage-mapping \
                 -fprofile-list=$(CURDIR)/tools/coverage.list -Wno-unused-command-line-argument \
                 -mllvm -runtime-counter-relocation -mllvm -enable-single-byte-coverage
coverage:
	@tools/install-packages $(HEXAGON_PACKAGES) libclang-rt-19-dev llvm-19:llvm-cov-19
	@$(MAKE) everything BUILD=$(BUILD)/coverage \
	    CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang-19 -DCMAKE_C_FLAGS_RELEASE='$(COVERAGE_FLAGS)'"
	tools/coverage $(BUILD)/coverage -j $(JOBS) $(CTEST_FLAGS)

test-emulated: everything
	@tools/install-packages qemu-user:qemu-x86_64
	tests/emulated.sh $(BUILD)

HEXAGON_FLAGS ?=
test-hexagon: everything hexagon-sim
	@tools/install-packages llvm-19:llvm-objdump-19 python3:python3
	python3 tests/link/check_skels.py $(BUILD)/dsp
	python3 tests/link/bad_skels.py
	cd $(BUILD) && SINEW_TEST_ENGINE=qemu ctest -j $(JOBS) --output-on-failure \
	    -R '^(link|dsp|npu)/|[/_]npu' $(HEXAGON_FLAGS)

NEON_FLAGS ?=
test-aarch64: all aarch64 hexagon-sim
	@tools/install-packages qemu-user:qemu-aarch64 curl:curl
	@cmake --build $(ARM_BUILD) -j $(JOBS) --target qemu_driver sinew_static digests \
	    test_kernels test_quantised_kernels test_arithmetic
	@cmake --build $(BUILD) -j $(JOBS) --target digests
	tests/imports.sh $(ARM_BUILD)/libsinew.a aarch64-linux-gnu-nm
	tests/aarch64.sh $(BUILD) $(ARM_SYSROOT)
	tests/install/arm64_deb.sh $(BUILD) $(ARM_SYSROOT)
	tests/neon.sh $(BUILD) $(ARM_SYSROOT) $(NEON_FLAGS)

test-python: all
	@tools/install-packages python3:python3 python3-venv
	tests/python/run $(BUILD)

wheel: configure
	@tools/build-wheel $(BUILD)

test-readme: all
	@tools/install-packages python3-numpy python3-pip
	/usr/bin/python3 tests/readme/run.py $(BUILD)

test-clients: all
	@tools/install-packages chromium:chromium fonts-dejavu-core
	for check in tests/clients/check_*.py; do tools/client-python $$check $(BUILD) || exit; done

parity: all
	$(ORACLE) tests/oracle/parity.py $(BUILD)/sinew $(SINEW_CACHE)/full-size
	$(LANGUAGE_ORACLE) tests/oracle/language_parity.py $(BUILD)/sinew $(SINEW_CACHE)/full-size

parity-published: all
	@tools/install-packages python3:python3
	python3 tests/oracle/published_parity.py $(BUILD)/sinew $(SINEW_CACHE)/full-size $(PARITY_FLAGS)

parity-published-language: all
	$(LANGUAGE_ORACLE) tests/oracle/published_language_parity.py $(BUILD)/sinew \
	    $(SINEW_CACHE)/full-size $(PARITY_FLAGS)

# With STAND_IN=build/hexagon-sim, after `make hexagon-sim`, it runs the shipped programs under QEMU.
STAND_IN ?= $(BUILD)/hexagon-native
NPU_POLICIES ?= act smolvla
NPU_LANGUAGE_MODELS ?= smollm2-135m smolvlm-256m
NPU_LANGUAGE_FLAGS ?=
parity-hexagon: all
	@cmake --build $(BUILD) -j $(JOBS) --target hexagon_native
	$(if $(NPU_POLICIES),$(ORACLE) tests/oracle/npu_parity.py $(BUILD)/sinew \
	    $(SINEW_CACHE)/full-size $(STAND_IN) --policies $(NPU_POLICIES))
	$(if $(NPU_LANGUAGE_MODELS),$(LANGUAGE_ORACLE) tests/oracle/npu_language_parity.py $(BUILD)/sinew \
	    $(SINEW_CACHE)/full-size $(STAND_IN) --models $(NPU_LANGUAGE_MODELS) $(NPU_LANGUAGE_FLAGS))

test-full: lint test test-sweeps test-sanitizers test-fuzz test-emulated test-hexagon test-aarch64 \
           parity parity-published parity-published-language parity-hexagon test-clients test-python
	tests/python/installs.sh $(BUILD)
	tests/plugin/run $(BUILD)
	tools/plugin-python tests/readme/run.py $(BUILD) --full
	SINEW_TEST_ENGINE=qemu tests/npu_tabletop.sh $(BUILD) 100
	for part in tokenizers dino bert t5; do $(ORACLE) tests/oracle/real_$$part.py $(BUILD) || exit; done
	$(ORACLE) tests/oracle/real_templates.py $(BUILD) "$$($(LANGUAGE_ORACLE) tests/oracle/llama_cpp.py)"
	$(LANGUAGE_ORACLE) tests/oracle/real_tool_calls.py $(BUILD) \
	    "$$($(LANGUAGE_ORACLE) tests/oracle/llama_cpp.py)/models/templates"
	$(ORACLE) tests/oracle/real_hub.py $(BUILD)/sinew
	$(ORACLE) examples/tabletop/evaluate.py $(BUILD)/tabletop

ceilings: configure
	@cmake --build $(BUILD) -j $(JOBS) --target ceilings

bench: all ceilings
	$(ORACLE) bench/peers.py $(BUILD) $(SINEW_CACHE)/full-size $(BENCH_FLAGS)

bench-language: all ceilings
	$(LANGUAGE_ORACLE) bench/language.py $(BUILD) $(SINEW_CACHE)/full-size $(BENCH_FLAGS)

bench-published: all
	@tools/install-packages python3:python3
	python3 bench/published.py $(BUILD) $(SINEW_CACHE)/full-size $(BENCH_FLAGS)

bench-authors: all
	@tools/install-packages python3:python3
	python3 bench/authors.py $(BUILD) $(SINEW_CACHE)/full-size $(BENCH_FLAGS)

bench-serving: configure
	@cmake --build $(BUILD) -j $(JOBS) --target bench_serving
	$(BUILD)/bench/bench_serving $(BENCH_FLAGS)

# `make bench` and `make parity` leave a full-size ACT in the cache.
STREAM_POLICY ?= $(or $(wildcard $(SINEW_CACHE)/full-size/act),examples/tabletop/policy)
bench-stream: configure
	@tools/install-packages python3:python3
	@cmake --build $(BUILD) -j $(JOBS) --target bench_stream tabletop
	python3 bench/seams.py $(BUILD)/tabletop docs/seams.svg
	$(BUILD)/bench/bench_stream $(STREAM_POLICY)

bench-scaling: configure
	@cmake --build $(BUILD) -j $(JOBS) --target bench_scaling
	$(BUILD)/bench/bench_scaling $(BENCH_FLAGS) $(addprefix $(SINEW_CACHE)/full-size/,act smolvla) \
	    HuggingFaceTB/SmolLM2-135M-Instruct HuggingFaceTB/SmolVLM-256M-Instruct

bench-report:
	@tools/install-packages python3:python3
	python3 bench/report.py $(SINEW_CACHE)/full-size docs/performance.md

bench-hexagon: all hexagon-sim
	$(ORACLE) bench/hexagon.py $(BUILD)/sinew $(SINEW_CACHE)/full-size $(BUILD)/hexagon-sim $(BENCH_FLAGS)

bench-arm: aarch64
	@tools/install-packages llvm-19:llvm-mca-19 qemu-user:qemu-aarch64 python3:python3
	python3 bench/arm.py $(ARM_BUILD) $(BENCH_FLAGS)

bench-kernels: everything
	$(BUILD)/tests/test_kernels --time
	$(BUILD)/tests/test_quantised_kernels --time

clean:
	rm -rf $(BUILD)
