# What a machine with a real GPU needs, to run the hardware tests and the benchmarks. See docs/development.md.

# Published figures are of the release binary.
KIT_GPUD ?= $(DIST_WORK)/amd64/gpud

.PHONY: gpu-kit
gpu-kit: $(KIT_GPUD)
	rm -rf bin/gpu-kit
	mkdir -p bin/gpu-kit
	go test -c $(GO_BUILD) -o bin/gpu-kit/driver.test ./test/driver
	gzip -n bin/gpu-kit/driver.test
	$(CC) -O2 -Wall -Wextra -Werror bench/bare.c -ldl -o bin/gpu-kit/bare
	cp $(KIT_GPUD) bin/gpu-kit/gpud
	cp bench/run bench/*.py bench/*.cu bin/gpu-kit/
