#include "tuner/cuda/token_array.h"

#include <algorithm>
#include <new>
#include <utility>

#include "hwy/base.h"

namespace attune::tuner::cuda {
namespace {

// Calls visit(a null pointer to the dtype's C++ type).
template <class Visit>
void WithType(DType dtype, const Visit& visit) {
  if (dtype == DType::kF16) return visit(static_cast<hwy::float16_t*>(nullptr));
  if (dtype == DType::kBF16)
    return visit(static_cast<hwy::bfloat16_t*>(nullptr));
  visit(static_cast<float*>(nullptr));
}

}  // namespace

TokenArray::TokenArray(Shape shape, Gpu& gpu, Executor& threads)
    : shape_(std::move(shape)), gpu_(gpu), threads_(threads) {
  const ptrdiff_t tokens = shape_.offsets.back();
  head_stride_ = (shape_.token_major ? 1 : tokens) * shape_.padded_dim;
  token_stride_ =
      ptrdiff_t{shape_.token_major ? shape_.heads : 1} * shape_.padded_dim;
  memory_ = gpu.Allocate(tokens * shape_.heads * shape_.padded_dim *
                         BytesPerValue(shape_.dtype));
}

template <class T, class Visit>
void TokenArray::ForEachRow(const Rows<T>& rows, const Visit& visit) const {
  const std::vector<int>& offsets = shape_.offsets;
  const int64_t tokens = offsets.back();
  const int workers = threads_.Workers();
  threads_.ForEach(workers, [&](int worker) {
    const auto stop = static_cast<int>(tokens * (worker + 1) / workers);
    int sequence = 0;
    for (auto token = static_cast<int>(tokens * worker / workers); token < stop;
         ++token) {
      while (token >= offsets[sequence + 1]) ++sequence;
      for (int head = 0; head < shape_.heads; ++head) {
        visit(rows(sequence, head, token - offsets[sequence]),
              token * token_stride_ + head * head_stride_);
      }
    }
  });
}

template <class T>
T* TokenArray::Staging(size_t size) const {
  if (!staging_.Reserve(size * sizeof(T)).ok()) throw std::bad_alloc();
  return reinterpret_cast<T*>(staging_.data());
}

void TokenArray::Upload(const Rows<const float>& rows) const {
  WithType(shape_.dtype, [&]<class T>(T* /*type*/) {
    const size_t size =
        size_t{1} * shape_.offsets.back() * shape_.heads * shape_.padded_dim;
    T* const values = Staging<T>(size);
    ForEachRow(rows, [&](const float* row, ptrdiff_t first) {
      for (int i = 0; i < shape_.padded_dim; ++i) {
        values[first + i] =
            hwy::ConvertScalarTo<T>(row && i < shape_.dim ? row[i] : 0.0F);
      }
    });
    gpu_.Write(memory_, std::as_bytes(std::span(values, size)));
  });
}

void TokenArray::Download(const Rows<float>& rows) const {
  WithType(shape_.dtype, [&]<class T>(T* /*type*/) {
    const size_t size = memory_.bytes / sizeof(T);
    T* const values = Staging<T>(size);
    gpu_.Read(memory_, std::as_writable_bytes(std::span(values, size)));
    ForEachRow(rows, [&](float* row, ptrdiff_t first) {
      for (int i = 0; row && i < shape_.dim; ++i) {
        row[i] = hwy::ConvertScalarTo<float>(values[first + i]);
      }
    });
  });
}

}  // namespace attune::tuner::cuda
