#ifndef ATTUNE_TUNER_CUDA_TOKEN_ARRAY_H_
#define ATTUNE_TUNER_CUDA_TOKEN_ARRAY_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "attune/buffer.h"
#include "attune/executor.h"
#include "attune/tensor.h"
#include "tuner/cuda/gpu.h"

namespace attune::tuner::cuda {

// A device array with a row for each token and head, and its way to and from
// f32 rows on the host. All sequences' tokens follow one another.
class TokenArray {
 public:
  struct Shape {
    DType dtype;  // f16, bf16 or f32.
    std::vector<int>
        offsets;  // Each sequence's first token, and then the total.
    int heads;
    int dim;
    int padded_dim;
    bool token_major;
  };
  // The host's row, or null if there is none.
  template <class T>
  using Rows = std::function<T*(int sequence, int head, int token)>;

  // `gpu` and `threads` must outlive the array.
  TokenArray(Shape shape, Gpu& gpu, Executor& threads);

  const Memory& memory() const { return memory_; }
  // Its batch stride is that of the first sequence.
  template <class T>
  Tensor<T> View() const {
    return {memory_.data<T>(), shape_.offsets[1] * token_stride_, head_stride_,
            token_stride_};
  }

  // Padding, and rows that the host lacks, become zeros.
  void Upload(const Rows<const float>& rows) const;
  void Download(const Rows<float>& rows) const;

 private:
  // Calls visit(the host's row, the index of its first value on the device).
  template <class T, class Visit>
  void ForEachRow(const Rows<T>& rows, const Visit& visit) const;

  template <class T>
  T* Staging(size_t size) const;

  Shape shape_;
  Gpu& gpu_;
  Executor& threads_;
  ptrdiff_t head_stride_;
  ptrdiff_t token_stride_;
  Memory memory_;
  // Kept, as every check would otherwise fault in as much fresh memory.
  mutable Buffer staging_;
};

}  // namespace attune::tuner::cuda

#endif  // ATTUNE_TUNER_CUDA_TOKEN_ARRAY_H_
