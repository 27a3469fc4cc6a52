#include "tuner/cpu/cache_guard.h"

#include <algorithm>
#include <cstring>
#include <new>

namespace attune::tuner::cpu {
namespace {

constexpr size_t kLanes = 8;
constexpr size_t kLine = kLanes * sizeof(uint64_t);

// Fletcher's: the second sum makes it depend on the order.
uint64_t Checksum(const std::byte* memory, size_t lines) {
  uint64_t sums[kLanes] = {};
  uint64_t sums_of_sums[kLanes] = {};
  for (; lines > 0; --lines, memory += kLine) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      uint64_t word = 0;
      std::memcpy(&word, memory + lane * sizeof(word), sizeof(word));
      // The fold keeps changes to the top bits from cancelling.
      sums[lane] += word ^ (word >> 32);
      sums_of_sums[lane] += sums[lane];
    }
  }
  uint64_t checksum = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    for (const uint64_t sum : {sums[lane], sums_of_sums[lane]}) {
      checksum = (checksum + sum) * 0x9E3779B97F4A7C15;
    }
  }
  return checksum;
}

}  // namespace

void CacheGuard::Watch(std::span<std::byte> memory) {
  if (!copy_.Reserve(memory.size()).ok()) throw std::bad_alloc();
  std::ranges::copy(memory, copy_.data());
  memory_ = memory;
  checksums_ = Checksums();
}

bool CacheGuard::Restore() const {
  if (Checksums() == checksums_) return false;
  std::copy_n(copy_.data(), memory_.size(), memory_.data());
  return true;
}

std::vector<uint64_t> CacheGuard::Checksums() const {
  const size_t workers = threads_.Workers();
  const size_t lines = memory_.size() / kLine;
  std::vector<uint64_t> checksums(workers);
  threads_.ForEach(threads_.Workers(), [&](size_t worker) {
    const size_t first = lines * worker / workers;
    checksums[worker] = Checksum(memory_.data() + first * kLine,
                                 lines * (worker + 1) / workers - first);
  });
  return checksums;
}

}  // namespace attune::tuner::cpu
