// The least that any GPU test can cost: start the driver, make a context, exit.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
  void* cuda = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!cuda) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  int (*init)(unsigned) = dlsym(cuda, "cuInit");
  int (*retain)(void**, int) = dlsym(cuda, "cuDevicePrimaryCtxRetain");
  void* context;
  _exit(init(0) || retain(&context, 0));  // without the driver's own clean-up, as gpud leaves
}
