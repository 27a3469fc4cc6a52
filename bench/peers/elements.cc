#include "bench/peers/elements.h"

#include <new>

#include "hwy/base.h"

namespace attune::bench::peers {
namespace {

// Calls `visit` with a value of the dtype's element type.
template <class Visit>
void WithElement(DType dtype, const Visit& visit) {
  if (dtype == DType::kBF16) return visit(hwy::bfloat16_t{});
  if (dtype == DType::kF16) return visit(hwy::float16_t{});
  visit(float{});
}

}  // namespace

Buffer Allocate(size_t bytes) {
  Buffer buffer;
  if (!buffer.Reserve(bytes).ok()) throw std::bad_alloc();
  return buffer;
}

void Store(std::span<const float> values, DType dtype, std::byte* array,
           size_t first, size_t stride) {
  WithElement(dtype, [&]<class T>(T) {
    T* elements = reinterpret_cast<T*>(array) + first;
    for (size_t i = 0; i < values.size(); ++i) {
      elements[i * stride] = hwy::ConvertScalarTo<T>(values[i]);
    }
  });
}

void Load(std::span<float> values, DType dtype, const std::byte* array,
          size_t first) {
  WithElement(dtype, [&]<class T>(T) {
    const T* elements = reinterpret_cast<const T*>(array) + first;
    for (float& value : values)
      value = hwy::ConvertScalarTo<float>(*elements++);
  });
}

}  // namespace attune::bench::peers
