# `make` builds the tool in three steps: a first stage with no GPU suite inside; the suite, with a toolchain that
# the first stage fetches from kernels/toolchain.lock.json; and build/cudabox, which has the suite inside.

BUILD ?= build
CFLAGS ?= -O2 -g
CORES := $(shell nproc)
STAGE1 := $(BUILD)/stage1/cudabox
SUITE ?= $(BUILD)/suite/cudabox-check

LIBRARIES := jansson libarchive libcrypto libcurl libisal libsolv libzstd yaml-0.1
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -pthread -iquote builder
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 -Wno-format-nonliteral \
            -Wno-missing-field-initializers
# SANITIZE=address,undefined or SANITIZE=thread, with a BUILD folder of its own.
SANITIZERS := $(if $(SANITIZE),-O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -pthread -Wl,--as-needed -o $@ $(filter %.o %.a,$^) $(LDLIBS)
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm

SOURCES := $(sort $(wildcard builder/*/*.c builder/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/builder/cli/main.o
DATA := $(sort $(shell find images -type f))
EMBED_DATA := $(foreach file,$(DATA),$(file:images/%=%)=$(file))

.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory
.PHONY: all clean example
all: $(BUILD)/cudabox

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/libcudabox.a: $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/stage1/embedded.o: scripts/embed $(DATA)
	@mkdir -p $(@D)
	scripts/embed $(EMBED_DATA) | $(CC) -c -x assembler -o $@ -

$(BUILD)/embedded.o: scripts/embed $(DATA) $(SUITE)
	scripts/embed $(EMBED_DATA) cudabox-check=$(SUITE) | $(CC) -c -x assembler -o $@ -

$(STAGE1): $(MAIN) $(BUILD)/stage1/embedded.o $(BUILD)/libcudabox.a
	$(LINK)

$(BUILD)/cudabox: $(MAIN) $(BUILD)/embedded.o $(BUILD)/libcudabox.a
	$(LINK)

example:
	@scripts/install build
	@$(MAKE) -s -j $(CORES) all
	$(BUILD)/cudabox build recipes/cuda-12.9.json
	$(BUILD)/cudabox run out/cuda-12.9 -- sh -c 'echo "CUDA $$CUDA_VERSION"; ls $$CUDA_HOME/lib64'

clean:
	rm -rf $(BUILD)

include $(wildcard kernels/*.mk tests/*.mk packaging/*.mk)
-include $(OBJECTS:.o=.d)
