#ifndef ATTUNE_KV_CACHE_H_
#define ATTUNE_KV_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "attune/buffer.h"
#include "attune/executor.h"
#include "attune/function_ref.h"
#include "attune/problem.h"

namespace attune {

struct CacheShape {
  DType dtype = DType::kF32;
  int sequences = 1;
  int kv_heads = 0;
  int head_dim = 0;
  int v_dim = 0;     // Zero means head_dim.
  int capacity = 0;  // Tokens per sequence. A ring keeps the latest.
  CacheKind kind = CacheKind::kContiguous;
  // For a ring: the widest window that will read it. It then takes chunks of up
  // to capacity - window + 1 tokens, and rolls back as far from the greatest
  // length that the sequence has had.
  int window = 0;
  int page_size = 0;  // If paged: tokens in a page, a multiple of 16.
  int pages = 0;      // If paged: those that all sequences draw on.
};

// An int8 cache stores (key - centre) / spread. Both are [kv_heads, head_dim].
struct KeyStatistics {
  const float* centre = nullptr;  // Such as each channel's mean.
  const float* spread = nullptr;  // Such as its deviation. Positive.
};

// Append calls this on a worker just before it reads these of its tokens, once
// for each. It may still change them, while they are in the CPU's cache.
using BeforePacking = FunctionRef<void(int kv_head, int first, int count)>;

// One layer's keys and values, packed in a layout that depends on the dtype
// alone. Any number of Attend calls may read it at once. Meanwhile, the
// sequences that they leave out may be changed, each by one thread.
class KvCache {
 public:
  // Has no sequences until Init, and none after it is moved from.
  KvCache() = default;
  KvCache(KvCache&& other) noexcept { *this = std::move(other); }
  KvCache& operator=(KvCache&& other) noexcept {
    shape_ = std::exchange(other.shape_, {.sequences = 0});
    memory_ = std::move(other.memory_);
    states_ = std::move(other.states_);
    block_table_ = std::move(other.block_table_);
    return *this;
  }

  // The memory that Init needs for a valid shape.
  static size_t Bytes(const CacheShape& shape);

  // Makes this an empty cache in `memory`.
  Status Init(const CacheShape& shape, Buffer memory = {});

  // Adds `tokens` keys and values to a sequence. k and v are [kv_heads, tokens,
  // dim]: pass k.From(b) for sequence b of a batch. `target` is as in Config.
  // Values must be finite: a hidden key weighs zero, and zero times NaN is NaN.
  Status Append(int sequence, int tokens, Tensor<const float> k,
                Tensor<const float> v, Executor& executor,
                std::string_view target = {}, BeforePacking before = {});
  // Whether Append would take this many tokens.
  Status CheckRoom(int sequence, int tokens) const;

  // Keeps the first `length` tokens of a sequence.
  Status Truncate(int sequence, int length);

  // Copies a sequence's row of the block table: token t lies in page
  // pages[t / page_size]. Pages behind a window are never read.
  Status SetPages(int sequence, std::span<const int> pages);

  // Gives an empty sequence the `length` tokens, in whole pages, that another
  // has written to its pages. In int8, first give it the other's statistics.
  // Neither may then be truncated into the shared pages.
  Status AdoptPages(int sequence, int length);

  // Copies the statistics of an empty int8 sequence. Without them, or after
  // null ones, the append that brings it to 16 tokens or more fixes them.
  // Given ones outlast Truncate, even to no tokens.
  Status SetKeyStatistics(int sequence, KeyStatistics statistics);
  // Those in use by an int8 sequence that is not empty.
  KeyStatistics StatisticsOf(int sequence) const;

  // v_dim is filled in.
  const CacheShape& shape() const { return shape_; }
  // Counts the tokens that a ring no longer holds too.
  int Length(int sequence) const { return states_[sequence].length; }
  // The first token that is still held.
  int Oldest(int sequence) const { return states_[sequence].oldest; }

  // For kernels: the packed words, which kernels/cpu/cache_layout.h describes.
  const uint32_t* words() const {
    return reinterpret_cast<const uint32_t*>(memory_.data());
  }
  const int* block_table() const { return block_table_.get(); }

 private:
  struct SequenceState {
    int length = 0;
    int oldest = 0;
    int pages = 0;  // In its row of the block table.
    bool statistics_given = false;
  };

  bool Has(int sequence) const {
    return sequence >= 0 && sequence < shape_.sequences;
  }
  uint32_t* mutable_words() {
    return reinterpret_cast<uint32_t*>(memory_.data());
  }

  CacheShape shape_{.sequences = 0};
  Buffer memory_;
  std::unique_ptr<SequenceState[]> states_;
  std::unique_ptr<int[]> block_table_;
};

}  // namespace attune

#endif  // ATTUNE_KV_CACHE_H_
