# Builds cudabox-check, the GPU suite: C that needs only glibc 2.17, with its kernels embedded.
#
# By default the compilers come from kernels/toolchain.lock.json, so the bytes are the same on every machine.
# `make NVCC=nvcc` builds offline with the host's nvcc and $(CC); that suite needs the host's glibc or a newer one.

SUITE_BUILD := $(BUILD)/suite
SUITE_SOURCES := $(sort $(wildcard kernels/*/*.c))
SUITE_FATBINS := $(foreach name,basic tensor,$(SUITE_BUILD)/$(name).native.fatbin $(SUITE_BUILD)/$(name).ptx.fatbin)

ifdef NVCC
SUITE_NVCC = $(NVCC) -Wno-deprecated-gpu-targets
SUITE_FATBINARY = $(shell $(NVCC) --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^.. _HERE_=//p')/fatbinary
SUITE_CC = $(CC)
else
TOOLCHAIN := $(BUILD)/toolchain
TOOLCHAIN_BIN := $(TOOLCHAIN)/opt/conda/bin
# The user's search paths and nvcc options must not reach this toolchain.
IN_TOOLCHAIN := env -i PATH="$$PATH" TMPDIR="$${TMPDIR:-/tmp}" $(TOOLCHAIN_BIN)
SUITE_TOOLS := $(TOOLCHAIN)/plain.specs
SUITE_NVCC = $(IN_TOOLCHAIN)/nvcc -Wno-deprecated-gpu-targets -ccbin $(TOOLCHAIN_BIN)/x86_64-conda-linux-gnu-g++
SUITE_FATBINARY = $(IN_TOOLCHAIN)/fatbinary
SUITE_CC = $(IN_TOOLCHAIN)/x86_64-conda-linux-gnu-gcc -specs=$(SUITE_TOOLS)

# conda's gcc gives every program an rpath, which would change where the suite finds CUDA. Its built-in specs do not.
$(SUITE_TOOLS): kernels/toolchain.lock.json | $(STAGE1)
	rm -rf $(TOOLCHAIN)
	$(STAGE1) build kernels/toolchain.json --locked --no-check --format rootfs -o $(TOOLCHAIN)/image
	tar -C $(TOOLCHAIN) -xf $(TOOLCHAIN)/image/rootfs.tar.zst --no-same-owner opt/conda
	rm -r $(TOOLCHAIN)/image
	$(TOOLCHAIN_BIN)/x86_64-conda-linux-gnu-gcc -dumpspecs >$@
endif

# Machine code for X.0 runs on every X.y, so the oldest architecture of each generation covers all that nvcc knows.
NVCC_ARCHS = $(shell $(SUITE_NVCC) --list-gpu-code | tr -dc '0-9\n' | sort -n | awk '!seen[int($$1 / 10)]++')
NVCC_MAJOR = $(shell $(SUITE_NVCC) --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
archs_from = $(shell printf '%s\n' $(NVCC_ARCHS) | awk '$$1 >= $(1)')

# A driver refuses PTX that claims to be newer than itself, so each file claims the oldest version that has what it
# uses. The machine code is assembled from that same PTX, which proves the claim.
basic_PTX_VERSION := 6.0
basic_ARCH := 30
tensor_PTX_VERSION := 6.3
tensor_ARCH := 70
OLDEST_ARCH = compute_$(firstword $(call archs_from,$($*_ARCH)))

$(SUITE_BUILD)/%.ptx: kernels/device/%.cu kernels/device/hello.cu kernels/device/shapes.h kernels/suite.mk $(SUITE_TOOLS)
	@mkdir -p $(@D)
	$(SUITE_NVCC) -ptx -arch=$(OLDEST_ARCH) -o $@ $<
	sed -i 's/^\.version .*/.version $($*_PTX_VERSION)/; s/^\.target .*/.target sm_$($*_ARCH)/' $@

$(SUITE_BUILD)/%.native.fatbin: $(SUITE_BUILD)/%.ptx
	$(SUITE_NVCC) -fatbin --no-compress -o $@ $< \
	    $(foreach arch,$(call archs_from,$($*_ARCH)),-gencode arch=$(OLDEST_ARCH),code=sm_$(arch))

# nvcc would label the PTX with the oldest architecture that it knows itself.
$(SUITE_BUILD)/%.ptx.fatbin: $(SUITE_BUILD)/%.ptx
	$(SUITE_FATBINARY) --64 --compress=false --create=$@ --image3=kind=ptx,sm=$($*_ARCH),file=$<

$(SUITE_BUILD)/cudabox-check: $(wildcard kernels/*/*) $(SUITE_FATBINS)
	$(SUITE_CC) -std=gnu23 -D_GNU_SOURCE -O2 -s $(WARNINGS) -o $@ $(SUITE_SOURCES) kernels/device/embedded.S \
	    -Wa,-I$(SUITE_BUILD) -DNVCC_MAJOR=$(NVCC_MAJOR) -DNATIVE_ARCHS='$(NVCC_ARCHS:=,)' -ldl -lm
