# `make fuzz` runs each fuzzer of tests/fuzz for ten minutes under ASan and UBSan, and `make fuzz-NAME` one of them.
# What they find lands in $(BUILD)/fuzz/findings: fix it, and keep the input in tests/fuzz/seeds/NAME.

FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_LIMIT ?= -max_total_time=600
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CC ?= clang-22

.PHONY: fuzz fuzzers $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)

fuzzers:
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC="$(FUZZ_CC)" SANITIZE=address,undefined,fuzzer-no-link \
	    $(FUZZERS:%=$(FUZZ_BUILD)/fuzz_%)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/stage1/embedded.o $(BUILD)/libcudabox.a
	$(LINK) -fsanitize=fuzzer

$(FUZZERS:%=fuzz-%): fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/findings
	@$(FUZZ_BUILD)/fuzz_$* -timeout=20 $(FUZZ_LIMIT) -artifact_prefix=$(FUZZ_BUILD)/findings/$*- \
	    $(FUZZ_BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*) 2>$(FUZZ_BUILD)/$*.log || \
	    { tail -n 60 $(FUZZ_BUILD)/$*.log; exit 1; }
	@echo "fuzz_$*: $$(tail -n 1 $(FUZZ_BUILD)/$*.log)"

-include $(FUZZERS:%=$(BUILD)/tests/fuzz/fuzz_%.d)
