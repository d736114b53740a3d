# The release: a tarball, a .deb and an .rpm for each architecture. See docs/install.md.

DIST ?= dist
DIST_WORK ?= bin/dist
DIST_ARCHS ?= amd64 arm64
SOURCE_DATE_EPOCH ?= $(or $(shell git log -1 --format=%ct 2>/dev/null),$(shell date +%s))

NFPM = $(TOOLS)/nfpm/nfpm
# Compilers that link against glibc 2.28. The tests build the simulator with them too.
CROSS = $(TOOLS)/release/bin
cross_amd64 = $(CROSS)/x86_64-conda-linux-gnu
cross_arm64 = $(CROSS)/aarch64-conda-linux-gnu
dist_binaries = $(DIST_ARCHS:%=$(DIST_WORK)/%/gpud)

.PHONY: dist dist-tools test-upgrade image-context $(dist_binaries)

dist: $(dist_binaries)
	go build $(GO_BUILD) -o $(DIST_WORK)/gpud ./cmd/gpud
	GPUD=$(DIST_WORK)/gpud NFPM=$(NFPM) SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) \
		deploy/packages/build.sh '$(VERSION)' $(DIST) $(dist_binaries)

# The compiler's own specs, once dumped, leave out the RPATH that conda adds. The flags are
# fixed, since those of a conda environment or a distribution have -z now, which kills go-nvml.
$(dist_binaries): GO_LINK = -buildid= -extldflags=-specs=$(abspath $(@D))/specs
$(dist_binaries): $(DIST_WORK)/%/gpud: dist-tools
	@mkdir -p $(@D)
	$(cross_$*)-gcc -dumpspecs >$(@D)/specs
	GOOS=linux GOARCH=$* GOAMD64=v1 GOARM64=v8.0 CGO_ENABLED=1 CC=$(cross_$*)-gcc \
		CGO_CFLAGS='-O2 -Wno-deprecated-declarations' CGO_CPPFLAGS= CGO_LDFLAGS= \
		go build -buildvcs=false $(GO_BUILD) -o $@ ./cmd/gpud

# Upgrades to this checkout from an earlier release, which it builds.
test-upgrade:
	@test -n '$(PREVIOUS)' || { echo "Give the earlier release's commit, as in: make test-upgrade PREVIOUS=v1.0.0" >&2; exit 2; }
	rm -rf bin/previous
	git clone -q --no-checkout . bin/previous
	git -C bin/previous checkout -q '$(PREVIOUS)'
	$(MAKE) -s -C bin/previous dist sim
	DIST_ARCHS=amd64 go test -count=1 -v -tags integration -timeout 30m ./test/integration/packages \
		-run 'UpgradeKeeps|GoInstall' -previous '$(abspath bin/previous)'

# What deploy/kubernetes/Containerfile copies, laid out as in the tarball.
image-context: build
	install -D -m 755 bin/gpud bin/image/bin/gpud
	deploy/packages/licenses.sh bin/image

tools: dist-tools
dist-tools:
	@test -x $(cross_arm64)-g++ || micromamba create -y -q -p $(TOOLS)/release --override-channels -c conda-forge \
		gxx_impl_linux-64=14.4.0 binutils_impl_linux-64=2.46.1 sysroot_linux-64=2.28 \
		gxx_impl_linux-aarch64=14.3.0 binutils_impl_linux-aarch64=2.45.1 sysroot_linux-aarch64=2.28
	@test -x $(NFPM) || GOBIN=$(dir $(NFPM)) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
