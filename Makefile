# `make` builds the tool in four steps: a first stage with no GPU suite inside; the suite, with a toolchain that
# the first stage fetches from kernels/toolchain.lock.json; the agent, a small static cudabox that `--on` sends to
# servers; and build/cudabox, which has the suite and the agent inside.

ifeq ($(origin CC),default)
CC := $(shell scripts/compiler)
endif
BUILD ?= build
CFLAGS ?= -O2 -g
CORES := $(shell nproc)
STAGE1 := $(BUILD)/stage1/cudabox
SUITE ?= $(BUILD)/suite/cudabox-check
AGENT := $(BUILD)/agent/cudabox

LIBRARIES := jansson libarchive libcrypto libcurl libisal libsolv libzstd yaml-0.1
LANGUAGE := -std=gnu23 -D_GNU_SOURCE -pthread -iquote builder
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 -Wno-format-nonliteral \
            -Wno-missing-field-initializers
# SANITIZE=address,undefined or SANITIZE=thread, with a BUILD folder of its own.
SANITIZERS := $(if $(SANITIZE),-O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) -ffunction-sections -fdata-sections -MMD -MP
COMPILE_STDIN = $(CC) $(LANGUAGE) -c -x c -o $@ -
LINK = $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -pthread -Wl,--as-needed -o $@ $(filter %.o %.a,$^) $(LDLIBS)
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm
AGENT_LIBRARIES := -ljansson -larchive -lcrypto -lyaml -lzstd -llzma -lbz2 -lz -lm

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

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/libcudabox.a: $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/stage1/embedded.o: scripts/embed $(DATA)
	@mkdir -p $(@D)
	scripts/embed $(EMBED_DATA) | $(COMPILE_STDIN)

$(BUILD)/agent/embedded.o: scripts/embed $(DATA) $(SUITE)
	@mkdir -p $(@D)
	scripts/embed $(EMBED_DATA) cudabox-check=$(SUITE) | $(COMPILE_STDIN)

$(BUILD)/embedded.o: scripts/embed $(DATA) $(SUITE) $(AGENT).zst
	scripts/embed $(EMBED_DATA) cudabox-check=$(SUITE) cudabox-agent=$(AGENT).zst | $(COMPILE_STDIN)

$(STAGE1): $(MAIN) $(BUILD)/stage1/embedded.o $(BUILD)/libcudabox.a
	$(LINK)

# The linker drops what the agent never calls, and with it the libraries that distributions have no archive of.
# The sanitizers do not link statically.
ifndef SANITIZE
$(AGENT): private LDLIBS = -static -s -Wl,--gc-sections $(AGENT_LIBRARIES)
endif
$(AGENT): $(MAIN) $(BUILD)/builder/agent.o $(BUILD)/agent/embedded.o $(BUILD)/libcudabox.a
	$(LINK)

$(AGENT).zst: $(AGENT)
	zstd -qf $<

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
-include $(OBJECTS:.o=.d) $(BUILD)/builder/agent.d
