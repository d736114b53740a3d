# `make fuzz` runs every Fuzz function in turn, and goes on after a failure. FUZZ picks some by name.
# A failing input is saved under the package's testdata/fuzz, where `make test` then replays it.
# FUZZTIME is a count, since on a loaded machine a timed run may end in "context deadline exceeded", with no input.

FUZZTIME ?= 20000x
FUZZ ?= Fuzz
FUZZFLAGS ?=

.PHONY: fuzz
fuzz:
	@$(MAKE) -s -j$$(nproc) sim
	@failed=; \
	for found in $$(git grep --untracked -oE '^func Fuzz\w+' -- '*_test.go' | sed 's/:func /:/' | grep -E ':.*($(FUZZ))'); do \
		name=$${found#*:}; echo "== $$name"; \
		go test "./$$(dirname "$${found%:*}")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(FUZZFLAGS) || failed="$$failed $$name"; \
	done; \
	test -n "$$name" || { echo "no Fuzz function matches $(FUZZ)"; exit 1; }; \
	test -z "$$failed" || { echo "failed:$$failed"; exit 1; }
