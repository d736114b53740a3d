// What the simulated cuTensorMapEncodeTiled writes, and the twins of the bulk copies read.
// It knows only matrices of bfloat16 whose boxes are one 128-byte swizzle wide.
#pragma once

#include <stdint.h>

namespace sim {

struct alignas(128) TensorMap {
  unsigned char* data;
  uint64_t columns, rows, row_bytes, box_rows;
};

}  // namespace sim
