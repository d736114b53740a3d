// Handles and descriptors.
#include "cublas.h"

using namespace sim;

namespace {

template <class T>
int create(const char* call, T** object, const T& value, Status refusal = kOk) {
  return library_call(call, [&](const Staged&) {
    if (refusal) return refusal;
    *object = new T(value);
    live<T>.insert(*object);
    return kOk;
  });
}

template <class T>
int destroy(const char* call, T* object) {
  return library_call(call, [&](const Staged&) {
    if (!live<T>.erase(object)) die(std::string(call) + " of what does not exist");
    delete object;
    return kOk;
  });
}

}  // namespace

EXPORT size_t cublasLtGetVersion() { return 130000; }

EXPORT int cublasLtCreate(Handle** handle) {
  const int gpu = simCurrentGpu();
  return create(__func__, handle, {gpu}, gpu == kNoGpu ? kNotInitialized : kOk);
}

EXPORT int cublasLtMatmulDescCreate(Operation** operation, Compute compute, Type scale) {
  return create(__func__, operation, {compute, scale}, size_of(scale) ? kOk : kInvalidValue);
}

EXPORT int cublasLtMatrixLayoutCreate(Layout** layout, Type type, uint64_t rows, uint64_t columns, int64_t stride) {
  const bool valid = size_of(type) && rows > 0 && columns > 0 && stride >= static_cast<int64_t>(rows);
  return create(__func__, layout, {type, rows, columns, static_cast<uint64_t>(stride)}, valid ? kOk : kInvalidValue);
}

EXPORT int cublasLtMatmulPreferenceCreate(Preference** preference) { return create(__func__, preference, {}); }

EXPORT int cublasLtDestroy(Handle* handle) { return destroy(__func__, handle); }
EXPORT int cublasLtMatmulDescDestroy(Operation* operation) { return destroy(__func__, operation); }
EXPORT int cublasLtMatrixLayoutDestroy(Layout* layout) { return destroy(__func__, layout); }
EXPORT int cublasLtMatmulPreferenceDestroy(Preference* preference) { return destroy(__func__, preference); }

EXPORT int cublasLtMatmulDescSetAttribute(Operation* operation, int attribute, const int32_t* value, size_t size) {
  return library_call(__func__, [&](const Staged&) {
    constexpr int kTransposeA = 3, kTransposeB = 4;
    if (!are_live(operation) || (attribute != kTransposeA && attribute != kTransposeB)) return kInvalidValue;
    if (size != sizeof(*value) || (*value != 0 && *value != 1)) return kInvalidValue;
    (attribute == kTransposeA ? operation->transpose_a : operation->transpose_b) = *value;
    return kOk;
  });
}

EXPORT int cublasLtMatmulPreferenceSetAttribute(Preference* preference, int attribute, const void* value, size_t size) {
  return library_call(__func__, [&](const Staged&) {
    constexpr int kMaxWorkspace = 1, kReductionSchemes = 3;
    if (!are_live(preference)) return kInvalidValue;
    if (attribute == kMaxWorkspace && size == sizeof(uint64_t)) {
      preference->workspace_bytes = *static_cast<const uint64_t*>(value);
      return kOk;
    }
    return attribute == kReductionSchemes && size == sizeof(uint32_t) ? kOk : kInvalidValue;
  });
}
