# Checks on other compilers, processors and versions. Each wheel takes minutes to compile, so
# .ci/run leaves them out. docs/platforms.md says what each needs. ARGS goes to pytest.

.PHONY: test-clang test-oldest test-newest test-baseline test-aarch64 test-asan test-tsan

ARM_CC := aarch64-linux-gnu-gcc
ARM_CXX := aarch64-linux-gnu-g++
ARM_RUN = qemu-aarch64 -L /usr/aarch64-linux-gnu $(call need,ARM_PREFIX)/bin/python
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# Forced inlining, the checks of every pointer and scope, and kernels that this processor cannot
# run would make the build several times slower. AddressSanitizer still sees each overrun.
SANITIZERS += -Dalways_inline= -fno-sanitize=null,object-size,pointer-overflow \
	-fno-sanitize-address-use-after-scope -fno-var-tracking \
	$(shell grep -qs avx512f /proc/cpuinfo || echo -DKF_NO_AVX512)

# Each wheel's environment variables.
WHEEL_default :=
WHEEL_clang := CC=clang CXX=clang++
WHEEL_asan := KMEANS_FAST_BUILD_FLAGS='-O1 -g1 $(SANITIZERS)'
WHEEL_aarch64 = _PYTHON_HOST_PLATFORM=linux-aarch64 CC=$(ARM_CC) CXX=$(ARM_CXX) \
	CPPFLAGS=-I$(firstword $(wildcard $(call need,ARM_PREFIX)/include/python3*))

need = $(or $($(1)),$(error Set $(1): see docs/platforms.md))
# -P keeps the checkout off the path, so that the wheel is what is tested.
PYTEST := -P -m pytest -p no:cacheprovider
# Emulators are 40 times slower, and get only the tests of the kernels, which start no process.
KERNEL_TESTS := $(patsubst %,tests/test_%.py,assign update transform lloyd fast_paths)
test-baseline test-aarch64: export KMEANS_FAST_TEST_SEEDS ?= 1

# Holds the wheel, and the wheel installed.
.PRECIOUS: build/%/site
build/%/site: $(NATIVE_SOURCES) $(shell find kmeans_fast -name '*.py') | $(STAMPS)/venv
	rm -rf $@ build/$*/*.whl
	mkdir -p build/$*
	printf '[build]\nbuild_base = build/$*\n' > build/$*/setup.cfg
	$(WHEEL_$*) DIST_EXTRA_CONFIG=$(CURDIR)/build/$*/setup.cfg \
		$(PIP) wheel --no-deps --wheel-dir build/$* .
	$(BIN)/python -m zipfile --extract build/$*/*.whl $@

test-clang: build/clang/site $(STAMPS)/extra-test
	PYTHONPATH=$(CURDIR)/$< $(BIN)/python $(PYTEST) $(ARGS)

# Arguments: the environment's name, its Python, and further requirements.
define test_in_new_environment
	$(2) -m venv --clear build/$(1)
	build/$(1)/bin/pip install --quiet "$$(echo build/default/*.whl)[test]" $(3)
	build/$(1)/bin/python -Pc 'import kmeans_fast; kmeans_fast.show_config()'
	build/$(1)/bin/python $(PYTEST) $(ARGS)
endef

test-oldest: build/default/site
	$(call test_in_new_environment,oldest,$(PYTHON),$$($(call LIST,p["project"]["dependencies"]) \
		| sed 's/>=/==/'))

test-newest: build/default/site
	$(call test_in_new_environment,newest,$(call need,NEWEST_PYTHON))

# An AVX object may offer only its table: the linker could hand anything else that it defines to
# the baseline code, and a constructor would run on import. The other objects may hold no AVX
# instruction, all of which start with v. Then the tests run on a processor from 2008.
test-baseline: build/default/site $(STAMPS)/extra-test
	set -e; for set in avx2 avx512 avx512vnni; do \
		object=$$(echo build/default/temp.*/$$set/csrc/kernels.o); \
		test "$$(nm --extern-only --defined-only --format=just-symbols $$object)" = kf_$$set; \
		test -z "$$(objdump --headers $$object | grep init_array)"; \
	done
	find build/default/temp.* -name '*.o' -not -path '*/avx*' | \
		xargs objdump --disassemble --no-show-raw-insn > build/default/baseline.s
	grep -q mulps build/default/baseline.s
	! grep -m 5 -P ':\tv' build/default/baseline.s
	PYTHONPATH=$(CURDIR)/$< qemu-x86_64 -cpu Nehalem $(BIN)/python $(PYTEST) $(KERNEL_TESTS) $(ARGS)

test-aarch64: build/aarch64/site
	$(INSTALL) --upgrade --target build/aarch64/libraries --only-binary :all: \
		--platform manylinux_2_28_aarch64 --python-version $$($(ARM_RUN) -V | cut -d ' ' -f 2) \
		numpy scipy pytest
	PYTHONPATH=$<:build/aarch64/libraries $(ARM_RUN) $(PYTEST) $(KERNEL_TESTS) $(ARGS)

# Python itself leaks by design. The sanitizers' own memory would fail the tests of peak memory,
# and their slowness the time limit on Ctrl-C.
test-asan: build/asan/site $(STAMPS)/extra-test
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONPATH=$(CURDIR)/$< \
		$(BIN)/python $(PYTEST) --capture=sys --ignore=tests/test_memory.py \
		--ignore=tests/test_wheel.py -k 'not (ctrl_c and fit)' $(ARGS)

test-tsan:
	mkdir -p build/tsan
	$(CXX) -std=c++17 -O1 -g -fsanitize=thread -pthread -Icsrc csrc/pool.cpp tests/pool_stress.cpp \
		-o build/tsan/pool_stress
	TSAN_OPTIONS=halt_on_error=1 build/tsan/pool_stress
