#ifndef ATTUNE_TUNER_LAYER_WEIGHT_COPIES_H_
#define ATTUNE_TUNER_LAYER_WEIGHT_COPIES_H_

#include <cstddef>
#include <span>
#include <vector>

#include "attune/product.h"
#include "tuner/backend.h"

namespace attune::tuner::layer {

// Packed copies of some matrices that are used in turn, as a model's layers
// are, so that a timed call finds none in the CPU's caches.
class WeightCopies {
 public:
  // What `sources` point to must outlive this.
  WeightCopies(std::vector<Matrix<const float>> sources, DType dtype,
               Backend& backend);

  // One for each source.
  std::span<const Weights> First() const {
    return {packed_.data(), sources_.size()};
  }
  std::span<const Weights> Next();

  // Packs all copies but the first, unless that is done.
  void Fill();

 private:
  void Pack(size_t copy);

  std::vector<Matrix<const float>> sources_;
  DType dtype_;
  Executor& threads_;
  size_t copy_bytes_ = 0;
  size_t copies_;
  size_t next_ = 0;
  Buffer arena_;
  std::vector<Weights> packed_;
};

}  // namespace attune::tuner::layer

#endif  // ATTUNE_TUNER_LAYER_WEIGHT_COPIES_H_
