# The simulated driver: the real kernels, compiled for the host against sim/shim.

SIM_FLAGS = -std=c++17 -O2 -fPIC -fvisibility=hidden -ffp-contract=off -fno-strict-aliasing -fcf-protection=none \
	-Wall -Wextra -Werror -Wno-unknown-pragmas -Wno-deprecated-declarations -MMD -MP
NVML_HEADERS = $(shell go mod download github.com/NVIDIA/go-nvml && go list -m -f '{{.Dir}}' github.com/NVIDIA/go-nvml)/pkg/nvml

sim_objects = $(patsubst %,bin/obj/%.o,sim/scenario.cc $(wildcard $(1)))

.PHONY: sim
sim: bin/sim/libcuda.so.1 bin/sim/libnvidia-ml.so.1 bin/sim/libcublasLt.so.13

bin/sim/libcuda.so.1: $(call sim_objects,sim/cuda/*.cc kernels/*.cu)
bin/sim/libnvidia-ml.so.1: $(call sim_objects,sim/nvml/*.cc)
bin/sim/libcublasLt.so.13: $(call sim_objects,sim/cublas/*.cc) bin/sim/libcuda.so.1
bin/sim/lib%:
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CXX) -shared -pthread -Wl,-soname,$(@F) -Wl,-z,defs -Wl,-z,nodelete $^ -ldl -o $@

bin/obj/sim/nvml/%.o: SIM_INCLUDES = -isystem $(NVML_HEADERS)
# The simulator refuses the kernels that the real images lack for a card.
bin/obj/sim/cuda/launch.cc.o: SIM_INCLUDES = -Ibin/obj
bin/obj/sim/cuda/launch.cc.o: bin/obj/targets.inc
bin/obj/targets.inc: kernels/images/targets.txt
	@mkdir -p $(@D)
	@sed 's/.*/"&\\n"/' $< >$@

bin/obj/kernels/%.o: SIM_INCLUDES = -Isim/shim -Ikernels/include
bin/obj/%.o: % sim/sim.mk
	@mkdir -p $(@D)
	@$(CXX) $(SIM_FLAGS) $(SIM_INCLUDES) -x c++ -c $< -o $@

-include $(wildcard bin/obj/*/*.d bin/obj/*/*/*.d)
