#include "../shim/tensor_map.h"

#include <cstring>

#include "driver.h"

using namespace sim;

EXPORT int cuTensorMapEncodeTiled(void* map, int type, uint32_t rank, unsigned char* data, const uint64_t* sizes, const uint64_t* strides,
                                  const uint32_t* box, const uint32_t* element_strides, int interleave, int swizzle, int, int) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    constexpr int kBFloat16 = 9, kSwizzle128 = 3;
    const auto address = reinterpret_cast<uintptr_t>(data);
    if (type != kBFloat16 || rank != 2 || interleave || swizzle != kSwizzle128) return kInvalidValue;
    if (box[0] != 64 || box[1] == 0 || box[1] > 256 || element_strides[0] != 1 || element_strides[1] != 1) return kInvalidValue;
    if (reinterpret_cast<uintptr_t>(map) % 64 || address % 16 || strides[0] % 16 || strides[0] < 2 * sizes[0]) return kInvalidValue;
    if (!device.allocation_of(address, sizes[1] * strides[0]).second) return kInvalidValue;
    const TensorMap encoded = {data, sizes[0], sizes[1], strides[0], box[1]};
    memset(map, 0, sizeof(encoded));
    memcpy(map, &encoded, offsetof(TensorMap, box_rows) + sizeof(encoded.box_rows));
    return kSuccess;
  });
}
