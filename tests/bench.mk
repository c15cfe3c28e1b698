# `make bench` times every command beside its peer, and `make bench CASES="build:M *:S"` only some.

.PHONY: bench
bench:
	@scripts/install bench
	@$(MAKE) -s -j $(CORES) all
	@set -f; CUDABOX=$(abspath $(BUILD)/cudabox) PYTHONPATH=tests /usr/bin/python3 -B -m bench \
	    --json $(BUILD)/bench.json $(CASES)
