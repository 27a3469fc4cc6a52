#ifndef ATTUNE_TUNER_GUARD_H_
#define ATTUNE_TUNER_GUARD_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "attune/executor.h"

namespace attune::tuner {

// Remembers memory that a kernel must not change.
class Guard {
 public:
  template <class T>
  void Watch(std::span<T> values) {
    // In pieces, which threads can share.
    constexpr size_t kPiece = size_t{1} << 20;
    const std::span<std::byte> all = std::as_writable_bytes(values);
    for (size_t first = 0; first < all.size(); first += kPiece) {
      const std::span bytes =
          all.subspan(first, std::min(kPiece, all.size() - first));
      regions_.push_back({bytes.data(), {bytes.begin(), bytes.end()}});
    }
  }

  // Undoes any change, so that later candidates do not suffer from it, and
  // returns whether there was one.
  bool Restore(Executor& threads) const {
    std::atomic<bool> changed = false;
    const size_t workers = threads.Workers();
    threads.ForEach(threads.Workers(), [&](size_t worker) {
      for (size_t i = worker; i < regions_.size(); i += workers) {
        const auto& [data, copy] = regions_[i];
        if (std::memcmp(data, copy.data(), copy.size()) == 0) continue;
        std::memcpy(data, copy.data(), copy.size());
        changed = true;
      }
    });
    return changed;
  }
  bool Restore() const {
    SerialExecutor serial;
    return Restore(serial);
  }

 private:
  struct Region {
    std::byte* data;
    std::vector<std::byte> copy;
  };
  std::vector<Region> regions_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_GUARD_H_
