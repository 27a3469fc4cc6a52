#ifndef ATTUNE_TUNER_CPU_KV_COPIES_H_
#define ATTUNE_TUNER_CPU_KV_COPIES_H_

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "tuner/backend.h"
#include "tuner/cpu/layer_kv.h"

namespace attune::tuner::cpu {

// Whether a timed call finds its cache out of the CPU's, as in decode.
inline bool IsTimedCold(const Problem& problem) {
  return Longest(problem, &Sequence::q_len) <= 8;
}

// Copies of a problem's keys and values that are used in turn, as a model's
// layers are. Between calls each holds all but the new tokens.
class KvCopies {
 public:
  // One whole copy if `cold_bytes` is zero. Otherwise enough copies that a lap
  // reads that many bytes; those leave out the tiles before a window, which no
  // call reads, and problem() is shifted to match.
  KvCopies(const Problem& problem, const Tensors& tensors, size_t cold_bytes);
  KvCopies(const KvCopies&) = delete;
  KvCopies& operator=(const KvCopies&) = delete;

  const Problem& problem() const { return source_.problem; }
  double Bytes() const;

  // Allocates and fills the copies, unless that is done.
  void Fill(Executor& threads);
  std::span<std::byte> memory() const { return memory_; }

  LayerKv& Next() { return *layers_[next_++ % copies_]; }

 private:
  std::vector<Sequence> sequences_;
  KvSource source_;
  size_t copies_ = 1;
  size_t next_ = 0;
  Buffer arena_;
  std::span<std::byte> memory_;
  std::vector<std::unique_ptr<LayerKv>> layers_;
};

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_KV_COPIES_H_
