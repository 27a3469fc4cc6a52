#include "bench/peers/kv_ring.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "bench/peers/elements.h"
#include "kernels/visibility.h"

namespace attune::bench::peers {
namespace {

std::vector<KvRing::Batch> FindBatches(const Problem& problem) {
  const auto shape_of = [&](int b) {
    const Sequence& sequence = problem.sequences[b];
    return std::tuple(sequence.q_len, sequence.kv_len, sequence.prefix,
                      sequence.q_start);
  };
  std::vector<KvRing::Batch> batches;
  for (int b = 0; b < std::ssize(problem.sequences); ++b) {
    const Sequence& sequence = problem.sequences[b];
    if (sequence.q_len == 0) continue;
    if (b > 0 && shape_of(b) == shape_of(b - 1)) {
      ++batches.back().sequences;
    } else {
      batches.push_back(
          {.first_sequence = b,
           .sequences = 1,
           .keys = VisibleKeys(problem, sequence, 0, sequence.q_len - 1)});
    }
  }
  return batches;
}

void Fill(const KvRing::Batch& batch, const KvRing::Array& array,
          Tensor<const float> source, DType dtype, std::byte* copy) {
  const auto& [sizes, strides] = array.layout;
  for (int b = 0; b < sizes[0]; ++b) {
    for (int head = 0; head < sizes[1]; ++head) {
      for (int key = 0; key < sizes[2]; ++key) {
        const float* row =
            source.Row(batch.first_sequence + b, head, batch.keys.begin + key);
        Store(
            {row, row + sizes[3]}, dtype, copy,
            array.first + b * strides[0] + head * strides[1] + key * strides[2],
            strides[3]);
      }
    }
  }
}

}  // namespace

KvRing::KvRing(const Problem& problem, const tuner::Tensors& tensors,
               const Form& form, size_t cold_bytes, Executor& threads)
    : batches_(FindBatches(problem)) {
  const size_t element_bytes = ElementBytes(form.dtype);
  const auto place = [&](const Batch& batch, int dim) {
    const Array array{Layout::Dense({batch.sequences, problem.kv_heads,
                                     batch.keys.size(), dim}),
                      copy_bytes_ / element_bytes};
    copy_bytes_ +=
        RoundUp(array.layout.elements() * element_bytes, Buffer::kAlignment);
    return array;
  };
  for (Batch& batch : batches_) {
    batch.k = place(batch, problem.head_dim);
    batch.v = place(batch, problem.ValueDim());
    if (form.transposed_keys) {
      batch.k.layout.strides[2] = 1;
      batch.k.layout.strides[3] = batch.keys.size();
    }
  }
  copy_bytes_ = std::max(copy_bytes_, Buffer::kAlignment);
  copies_ = std::max<size_t>(DivCeil(cold_bytes, copy_bytes_), 1);
  memory_ = Allocate(copies_ * copy_bytes_);

  // Each worker first touches its share of a copy, which is about the heads
  // that it will read.
  const size_t workers = threads.Workers();
  const auto for_each_share = [&](const auto& touch) {
    threads.ForEach(threads.Workers(), [&](size_t worker) {
      const size_t begin = copy_bytes_ * worker / workers;
      touch(begin, copy_bytes_ * (worker + 1) / workers - begin);
    });
  };
  for_each_share([&](size_t begin, size_t bytes) {
    std::memset(Copy(0) + begin, 0, bytes);
  });
  for (const Batch& batch : batches_) {
    Fill(batch, batch.k, tensors.k, form.dtype, Copy(0));
    Fill(batch, batch.v, tensors.v, form.dtype, Copy(0));
  }
  for_each_share([&](size_t begin, size_t bytes) {
    for (size_t copy = 1; copy < copies_; ++copy) {
      std::memcpy(Copy(copy) + begin, Copy(0) + begin, bytes);
    }
  });
}

}  // namespace attune::bench::peers
