#include "tuner/layer/weight_copies.h"

#include <algorithm>
#include <new>
#include <tuple>
#include <utility>

#include "kernels/arithmetic.h"
#include "tuner/cpu/backend.h"

namespace attune::tuner::layer {

WeightCopies::WeightCopies(std::vector<Matrix<const float>> sources,
                           DType dtype, Backend& backend)
    : sources_(std::move(sources)),
      dtype_(dtype),
      threads_(backend.HostThreads()) {
  for (const Matrix<const float>& source : sources_) {
    copy_bytes_ += Weights::Bytes({dtype, source.rows, source.columns});
  }
  copies_ = DivCeil(cpu::ColdBytes(backend.Describe().last_level_cache_bytes),
                    copy_bytes_);
  // One allocation, so that small copies are on huge pages too.
  if (!arena_.Reserve(copies_ * copy_bytes_).ok()) throw std::bad_alloc();
  packed_.resize(sources_.size());
  Pack(0);
}

std::span<const Weights> WeightCopies::Next() {
  Fill();
  return {&packed_[next_++ % copies_ * sources_.size()], sources_.size()};
}

void WeightCopies::Fill() {
  if (packed_.size() == copies_ * sources_.size()) return;
  packed_.resize(copies_ * sources_.size());
  const size_t workers = threads_.Workers();
  threads_.ForEach(threads_.Workers(), [&](size_t worker) {
    for (size_t copy = 1 + worker; copy < copies_; copy += workers) Pack(copy);
  });
}

void WeightCopies::Pack(size_t copy) {
  std::byte* memory = arena_.data() + copy * copy_bytes_;
  Weights* weights = &packed_[copy * sources_.size()];
  for (const Matrix<const float>& source : sources_) {
    const WeightsShape shape{dtype_, source.rows, source.columns};
    const size_t bytes = Weights::Bytes(shape);
    // Weights that fail here have no rows, and every call on them fails.
    if (weights->Init(shape, Buffer({memory, bytes})).ok())
      std::ignore = weights->SetRows(0, source);
    memory += bytes;
    ++weights;
  }
}

}  // namespace attune::tuner::layer
