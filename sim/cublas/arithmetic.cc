// The product itself.
#include <cmath>
#include <cstring>

#include "cublas.h"

namespace sim {
namespace {

// Decodes a finite value of a narrow floating-point type.
double narrow(uint32_t bits, int exponent_bits, int fraction_bits) {
  const int field = bits >> fraction_bits & ((1 << exponent_bits) - 1), bias = (1 << (exponent_bits - 1)) - 1;
  const int significand = (bits & ((1 << fraction_bits) - 1)) | (field > 0) << fraction_bits;
  const double size = ldexp(significand, std::max(field, 1) - bias - fraction_bits);
  return bits >> (exponent_bits + fraction_bits) ? -size : size;
}

double read(Type type, const void* data, size_t i) {
  switch (type) {
    case kF64: return static_cast<const double*>(data)[i];
    case kF32: return static_cast<const float*>(data)[i];
    case kI32: return static_cast<const int32_t*>(data)[i];
    case kI8: return static_cast<const int8_t*>(data)[i];
    case kF16: return narrow(static_cast<const uint16_t*>(data)[i], 5, 10);
    case kBF16: return narrow(static_cast<const uint16_t*>(data)[i], 8, 7);
    case kE4M3: return narrow(static_cast<const uint8_t*>(data)[i], 4, 3);
    case kE5M2: return narrow(static_cast<const uint8_t*>(data)[i], 5, 2);
  }
  die("no such type");
}

void write(Type type, void* data, size_t i, double x) {
  if (type == kF64) static_cast<double*>(data)[i] = x;
  if (type == kF32) static_cast<float*>(data)[i] = x;
  if (type == kI32) static_cast<int32_t*>(data)[i] = static_cast<int64_t>(x);
}

// Returns a matrix's columns, or its rows, one after another.
std::vector<double> vectors(const void* data, const Layout& m, bool columns) {
  std::vector<double> values(m.rows * m.columns);
  for (size_t column = 0; column < m.columns; column++) {
    for (size_t row = 0; row < m.rows; row++) {
      values[columns ? column * m.rows + row : row * m.columns + column] = read(m.type, data, column * m.stride + row);
    }
  }
  return values;
}

double truncated(double x, int fraction_bits) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof(bits));
  bits &= ~uint64_t{0} << (52 - fraction_bits);
  memcpy(&x, &bits, sizeof(bits));
  return x;
}

}  // namespace

void multiply(const Operation& operation, const void* alpha, const void* a, const Layout& a_layout, const void* b,
              const Layout& b_layout, const void* beta, const void* c, void* d, const Layout& d_layout) {
  const std::vector<double> left = vectors(a, a_layout, operation.transpose_a), right = vectors(b, b_layout, !operation.transpose_b);
  const size_t depth = left.size() / d_layout.rows;
  const double scale = read(operation.scale, alpha, 0), kept = read(operation.scale, beta, 0);
  // FP8 accumulates with fewer bits than float32.
  const int fraction_bits = a_layout.type == kE4M3 || a_layout.type == kE5M2 ? 13 : 52;

  for (size_t column = 0; column < d_layout.columns; column++) {
    for (size_t row = 0; row < d_layout.rows; row++) {
      double sum = 0;
      for (size_t k = 0; k < depth; k++) sum += left[row * depth + k] * right[column * depth + k];
      const size_t at = column * d_layout.stride + row;
      write(d_layout.type, d, at, scale * truncated(sum, fraction_bits) + (kept != 0 ? kept * read(d_layout.type, c, at) : 0));
    }
  }
}

void spoil(void* d, const Layout& layout) {
  const size_t at = (layout.columns - 1) * layout.stride + layout.rows / 2;
  write(layout.type, d, at, read(layout.type, d, at) + 1);
}

}  // namespace sim
