# `make static` gives $(BUILD)/static/cudabox: one file, with the suite, the agent and gpgv inside, that needs only
# a Linux kernel.

STATIC := $(BUILD)/static
STATIC_PARTS := $(STATIC)/parts/libisal.a

.PHONY: static
static:
	@scripts/install package
	@$(MAKE) -s -j $(CORES) $(STATIC)/cudabox
	@echo $(STATIC)/cudabox

$(STATIC_PARTS): packaging/static-parts
	packaging/static-parts $(@D)

$(STATIC)/embedded.o: scripts/embed $(DATA) $(SUITE) $(AGENT).zst
	@mkdir -p $(@D)
	scripts/embed $(EMBED_DATA) cudabox-check=$(SUITE) cudabox-agent=$(AGENT).zst gpgv=/usr/bin/gpgv-static | $(COMPILE_STDIN)

# The linker warns of every call that could load a name service module. static.c sees to it that none does.
$(STATIC)/cudabox: private LDLIBS = -static -s -Wl,--gc-sections -L$(STATIC)/parts -lcurl -lsolv -lisal -lssl $(AGENT_LIBRARIES)
$(STATIC)/cudabox: $(MAIN) $(BUILD)/packaging/static.o $(STATIC)/embedded.o $(BUILD)/libcudabox.a | $(STATIC_PARTS)
	$(LINK) >$@.log 2>&1 || { cat $@.log >&2; exit 1; }
