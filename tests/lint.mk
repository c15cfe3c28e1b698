# `make lint` checks every C file, and `make lint FILES="…"` only those.

FILES ?= $(shell find builder kernels packaging tests -name '*.[ch]' -o -name '*.cu' -o -name '*.cc')
LINT_UNITS = $(filter %.c,$(FILES))
# What kernels/suite.mk learns from nvcc.
LINT_DEFINES := -DNVCC_MAJOR=12 -DNATIVE_ARCHS=50,
# cppcheck sees no system headers.
CPPCHECK_DEFINES := '-Djson_array_foreach(a,i,v)=for(i=0;(v=json_array_get(a,i));i++)' \
                    '-Djson_object_foreach(o,k,v)=for(k=0;(k=json_next(o),v=json_value(o));)'

.PHONY: lint lint-format lint-tidy lint-cppcheck
lint: lint-format lint-cppcheck lint-tidy

lint-format:
	@clang-format-22 --dry-run -Werror $(FILES)

lint-tidy:
	@echo $(LINT_UNITS) | xargs -r -n 4 -P $(CORES) sh -c \
	    'found=$$(clang-tidy-22 --quiet "$$@" -- $(LANGUAGE) $(LINT_DEFINES) 2>&1) || { echo "$$found"; exit 1; }' -

lint-cppcheck:
	@echo $(filter-out tests/%,$(LINT_UNITS)) | xargs -r cppcheck --quiet -j $(CORES) --error-exitcode=1 --std=c11 \
	    --enable=warning,performance,portability --inline-suppr --library=gnu -I builder $(LINT_DEFINES) \
	    $(CPPCHECK_DEFINES)
