#ifndef ATTUNE_BENCH_PEERS_KV_RING_H_
#define ATTUNE_BENCH_PEERS_KV_RING_H_

#include <cstddef>
#include <vector>

#include "attune/buffer.h"
#include "bench/peers/form.h"
#include "bench/peers/peer.h"
#include "kernels/positions.h"
#include "tuner/backend.h"

namespace attune::bench::peers {

// Copies of a problem's keys and values as a peer takes them, used in turn like
// those of the sweep's CacheRing. They hold only keys that some query sees.
class KvRing {
 public:
  struct Array {
    Layout layout;
    size_t first;  // In elements from the start of a copy.
  };

  // Neighbouring sequences of one shape, which a call can take together.
  struct Batch {
    int first_sequence;
    int sequences;
    KeyRange keys;
    Array k = {};
    Array v = {};
  };

  // There are enough copies that a lap reads `cold_bytes`, and at least one.
  KvRing(const Problem& problem, const tuner::Tensors& tensors,
         const Form& form, size_t cold_bytes, Executor& threads);

  const std::vector<Batch>& batches() const { return batches_; }
  std::byte* Next() { return Copy(next_++ % copies_); }

 private:
  std::byte* Copy(size_t index) const {
    return memory_.data() + index * copy_bytes_;
  }

  std::vector<Batch> batches_;
  size_t copy_bytes_ = 0;
  size_t copies_ = 1;
  size_t next_ = 0;
  Buffer memory_;
};

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_KV_RING_H_
