# `make lint` checks every C file, and `make lint FILES="…"` only those.

FILES ?= $(shell find builder kernels packaging tests -name '*.[ch]' -o -name '*.cu' -o -name '*.cc')
LINT_UNITS = $(filter %.c,$(FILES))
# What kernels/suite.mk learns from nvcc.
LINT_DEFINES := -DNVCC_MAJOR=12 -DNATIVE_ARCHS=50,

.PHONY: lint lint-format lint-tidy lint-cppcheck
lint: lint-format lint-cppcheck lint-tidy

lint-format:
	@clang-format-22 --dry-run -Werror $(FILES)

lint-tidy:
	@echo $(LINT_UNITS) | xargs -r -n 4 -P $(CORES) sh -c \
	    'found=$$(clang-tidy-22 --quiet "$$@" -- $(LANGUAGE) $(LINT_DEFINES) 2>&1) || { echo "$$found"; exit 1; }' -

# Debian's cppcheck misreads C23.
$(BUILD)/cppcheck.made: tests/lint/cppcheck.lock.json | $(STAGE1)
	@$(STAGE1) env --quiet tests/lint/cppcheck.json -o $(BUILD)/cppcheck >/dev/null && touch $@

lint-cppcheck: $(BUILD)/cppcheck.made
	@echo $(filter-out tests/%,$(LINT_UNITS)) | xargs -r $(BUILD)/cppcheck/opt/conda/bin/cppcheck --quiet \
	    -j $(CORES) --error-exitcode=1 --std=c23 --enable=warning,performance,portability --inline-suppr \
	    --library=gnu -I builder $(LINT_DEFINES) -D__GNUC__=16 --include=tests/lint/cppcheck.h
