# See docs/development.md for what each target does.

MAKEFLAGS += --no-print-directory --no-builtin-rules
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/gpud
export PATH := $(TOOLS)/cuda/bin:$(TOOLS)/lint/bin:$(TOOLS)/kubernetes/bin:$(PATH)

# go-nvml's header declares functions that NVIDIA has deprecated.
export CGO_CFLAGS ?= -O2 -Wno-deprecated-declarations
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --always --dirty 2>/dev/null)
GO_BUILD = -trimpath -tags urfave_cli_no_docs -ldflags '-s -w -X github.com/gpud/gpud/internal/version.stamp=$(VERSION) $(GO_LINK)'

.PHONY: build docs run test test-integration sweep race lint tools kernels check-kernels clean

build:
	go build $(GO_BUILD) -o bin/gpud ./cmd/gpud

run: build
	@if bin/gpud list --json 2>/dev/null | grep -q '"code": *"no_driver"'; then \
		echo "There is no NVIDIA driver here, so this tests a simulated node."; \
		$(MAKE) -s -j$$(nproc) sim && LD_LIBRARY_PATH=bin/sim GPUD_STATE_DIR=bin/sim/state bin/gpud selftest; \
	else \
		bin/gpud selftest; \
	fi

# Go's test cache cannot see changes to the simulator. Many tests wait for a daemon, so more run at once than
# there are cores, and the long packages go first. `make lint` runs go vet. With -trimpath it reuses what `build` compiled.
test:
	@$(MAKE) -s -j$$(nproc) sim build
	GPUD_TEST_BUILT=1 go test -count=1 -trimpath -vet=off -p $$(($$(nproc) + 1)) -parallel 6 ./test/sweep ./test/... ./...

# Rewrites the tables that come from the code. Some packages share a page, so they take turns.
docs:
	go test -p 1 ./api ./deploy/packages ./internal/health ./internal/driver/nvml ./internal/daemon/metrics ./internal/render/query \
		./internal/workload/checks -run Page -update

# These start other projects' programs, and fail without them.
test-integration:
	@$(MAKE) -s -j$$(nproc) sim
	go test -count=1 -tags integration -timeout 30m -p 1 ./test/integration/...

sweep:
	@$(MAKE) -s -j$$(nproc) sim
	go test -count=1 -timeout 2h ./test/sweep -cases 0 -real-time

# The gpud that the tests run has the race detector too. Its reports go to files, since many a daemon ends by being killed.
race:
	@reports=$$(mktemp -d) && trap 'rm -r "$$reports"' EXIT && chmod 1777 "$$reports"; \
	GOFLAGS='-race -timeout=1h' GORACE="log_path=$$reports/race atexit_sleep_ms=0" $(MAKE) test; status=$$?; \
	if grep -rh '' "$$reports"; then exit 1; fi; exit $$status

lint:
	go vet -tags integration ./...
	golangci-lint run
	mypy --config-file bench/mypy.ini bench internal
	git grep -lE '^#!.*/(env )?(ba)?sh' -- ':!*.go' ':!*.md' ':!*.txtar' | xargs shellcheck

tools:
	test -x $(TOOLS)/cuda/bin/nvcc || micromamba create -y -q -p $(TOOLS)/cuda --override-channels -c conda-forge \
		cuda-nvcc=12.9.86 cuda-cuobjdump=12.9 cuda-nvdisasm=12.9
	test -x $(TOOLS)/lint/bin/mypy || micromamba create -y -q -p $(TOOLS)/lint --override-channels -c conda-forge \
		golangci-lint=2.12.2 mypy=1.20.0 shellcheck=0.11.0
	test -x $(TOOLS)/kubernetes/bin/kube-apiserver || micromamba create -y -q -p $(TOOLS)/kubernetes --override-channels -c conda-forge \
		kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16

kernels:
	kernels/build.sh kernels/images

check-kernels:
	rm -rf bin/images
	kernels/build.sh bin/images
	diff -r kernels/images bin/images
	kernels/check-instructions.sh

clean:
	rm -rf bin dist

include sim/sim.mk
include test/trials.mk
include test/fuzz.mk
include deploy/packages/dist.mk
include bench/kit.mk
