#ifndef ATTUNE_TUNER_CPU_CACHE_GUARD_H_
#define ATTUNE_TUNER_CPU_CACHE_GUARD_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "attune/buffer.h"
#include "attune/executor.h"

namespace attune::tuner::cpu {

// A Guard for a whole cache. Comparing that with a copy would take longer than
// the kernel, so the workers each take a checksum of their part.
class CacheGuard {
 public:
  explicit CacheGuard(Executor& threads) : threads_(threads) {}

  // `memory` is aligned, and a multiple of 64 bytes.
  void Watch(std::span<std::byte> memory);
  // Undoes any change, and returns whether there was one.
  bool Restore() const;

 private:
  std::vector<uint64_t> Checksums() const;

  Executor& threads_;
  std::span<std::byte> memory_;
  Buffer copy_;
  std::vector<uint64_t> checksums_;
};

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_CACHE_GUARD_H_
