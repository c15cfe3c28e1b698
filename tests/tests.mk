UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
PYTEST = CUDABOX=$(abspath $(BUILD)/cudabox) CUDABOX_SUITE=$(abspath $(SUITE)) /usr/bin/python3 -B -m pytest

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/stage1/embedded.o $(BUILD)/libcudabox.a
	$(LINK) -lcmocka

.PHONY: test test-unit test-cli test-threads test-full test-gpu
test:
	@scripts/install test
	@$(MAKE) -s -j $(CORES) all $(UNIT_TESTS)
	@$(MAKE) test-unit test-cli

test-unit: $(UNIT_TESTS)
	@set -e; for program in $^; do echo $$program; $$program; done

test-cli: $(BUILD)/cudabox
	$(PYTEST) -n $(CORES) tests/cli

# The tests that put the threads to work and start no sandbox, which ThreadSanitizer's own thread would prevent.
test-threads:
	@$(MAKE) -s -j $(CORES) all $(UNIT_TESTS)
	@$(MAKE) test-unit
	$(PYTEST) -n $(CORES) tests/cli -m threads

test-full:
	@scripts/install test-full
	@$(MAKE) -s -j $(CORES) all
	$(PYTEST) tests/full -m "$(MARKS)"

test-gpu:
	@scripts/install test
	@$(MAKE) -s -j $(CORES) all
	$(PYTEST) -rA tests/gpu

-include $(UNIT_TESTS:=.d)
