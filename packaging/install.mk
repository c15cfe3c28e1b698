# `make install`, `make uninstall` and `make deb`.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^\#define CUDABOX_VERSION "\(.*\)"/\1/p' builder/base/context.h)
# Only bash expands the sign in `PREFIX=~/.local`.
INSTALL_ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
# Debian's zsh looks for packages' completions elsewhere, so `deb` sets this.
ZSH_COMPLETIONS ?= share/zsh/site-functions
SHARE := $(BUILD)/share

$(BUILD)/packaging/manual: $(BUILD)/packaging/manual.o $(BUILD)/stage1/embedded.o $(BUILD)/libcudabox.a
	$(LINK)

$(SHARE)/made: $(BUILD)/packaging/manual $(STAGE1) packaging/recipe.schema.json
	rm -rf $(@D)
	$(BUILD)/packaging/manual packaging/recipe.schema.json $(@D)
	for shell in bash zsh fish; do $(STAGE1) completions $$shell >$(@D)/$$shell || exit; done
	touch $@

# So that `sudo make install` has nothing left to build.
all: $(SHARE)/made

.PHONY: install uninstall deb
install: all
	install -D $(BUILD)/cudabox "$(INSTALL_ROOT)/bin/cudabox"
	install -D -m 644 -t "$(INSTALL_ROOT)/share/man/man1" $(SHARE)/*.1
	install -D -m 644 -t "$(INSTALL_ROOT)/share/man/man5" $(SHARE)/*.5
	install -D -m 644 $(SHARE)/bash "$(INSTALL_ROOT)/share/bash-completion/completions/cudabox"
	install -D -m 644 $(SHARE)/zsh "$(INSTALL_ROOT)/$(ZSH_COMPLETIONS)/_cudabox"
	install -D -m 644 $(SHARE)/fish "$(INSTALL_ROOT)/share/fish/vendor_completions.d/cudabox.fish"
	install -D -m 644 -t "$(INSTALL_ROOT)/share/cudabox" packaging/recipe.schema.json packaging/github-actions.yml
	install -D -m 644 -t "$(INSTALL_ROOT)/share/cudabox/recipes" recipes/*.json
	install -D -m 644 -t "$(INSTALL_ROOT)/share/doc/cudabox" LICENSE README.md CHANGELOG.md
	install -D -m 644 -t "$(INSTALL_ROOT)/share/doc/cudabox/docs" docs/*.md

uninstall:
	cd "$(INSTALL_ROOT)" && rm -rf bin/cudabox share/cudabox/recipes share/doc/cudabox share/man/man1/cudabox.1 \
	    share/man/man[15]/cudabox-* share/bash-completion/completions/cudabox $(ZSH_COMPLETIONS)/_cudabox \
	    share/fish/vendor_completions.d/cudabox.fish share/cudabox/recipe.schema.json share/cudabox/github-actions.yml

deb:
	@scripts/install package
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s -j $(CORES) install DESTDIR=$(BUILD)/deb/debian/cudabox PREFIX=/usr \
	    ZSH_COMPLETIONS=share/zsh/vendor-completions
	@packaging/deb $(BUILD)/deb $(VERSION)

-include $(BUILD)/packaging/manual.d
