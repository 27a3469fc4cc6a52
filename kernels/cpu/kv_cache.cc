#include "attune/kv_cache.h"

#include <algorithm>
#include <new>
#include <utility>

#include "kernels/cpu/append.h"
#include "kernels/cpu/cache_layout.h"
#include "kernels/cpu/key_statistics.h"
#include "kernels/validate_settings.h"

namespace attune {
namespace {

using cpu::kTileKeys;

constexpr Status kNoSequence = Status::Error("the cache has no such sequence");
constexpr Status kNotPaged = Status::Error("the cache is not paged");
constexpr Status kNotEmpty = Status::Error("the sequence is not empty");

Status ValidatePages(const CacheShape& shape) {
  if (shape.kind != CacheKind::kPaged) {
    return shape.pages == 0 ? Status() : kNotPaged;
  }
  if (shape.page_size % kTileKeys != 0) {
    return Status::Error("page_size must be a multiple of 16");
  }
  if (!InRange(int64_t{shape.pages} * shape.page_size, 1, int64_t{1} << 40)) {
    return Status::Error("pages * page_size must be from 1 to 2^40");
  }
  return {};
}

Status ValidateShape(const CacheShape& shape) {
  const Problem problem{.kv_dtype = shape.dtype,
                        .heads = 1,
                        .kv_heads = 1,
                        .head_dim = shape.head_dim,
                        .v_dim = shape.v_dim,
                        .window = shape.window,
                        .page_size = shape.page_size,
                        .cache = shape.kind};
  if (const Status status = Validate(problem); !status.ok()) return status;
  if (shape.kind == CacheKind::kPlain) {
    return Status::Error("plain keys and values need no KvCache");
  }
  if (!InRange(shape.kv_heads, 1, kMaxHeads)) {
    return Status::Error("kv_heads must be from 1 to 1024");
  }
  if (!InRange(shape.sequences, 1, kMaxBatch)) {
    return Status::Error("sequences must be from 1 to 65536");
  }
  if (!InRange(shape.capacity, 1, kMaxTokens)) {
    return Status::Error("capacity must be from 1 to 16777216");
  }
  if (shape.kind == CacheKind::kRing && shape.capacity < shape.window) {
    return Status::Error("a ring's capacity must be at least its window");
  }
  return ValidatePages(shape);
}

// The first key that a query at this position sees.
int WindowStart(const CacheShape& ring, int position) {
  return std::max(position - ring.window + 1, 0);
}

}  // namespace

size_t KvCache::Bytes(const CacheShape& shape) {
  return cpu::CacheLayout(shape).StatisticsOffset(shape.sequences) *
         sizeof(cpu::Word);
}

Status KvCache::Init(const CacheShape& shape, Buffer memory) {
  if (const Status status = ValidateShape(shape); !status.ok()) return status;
  if (const Status status = memory.Reserve(Bytes(shape)); !status.ok()) {
    return status;
  }
  std::unique_ptr<SequenceState[]> states(new (std::nothrow)
                                              SequenceState[shape.sequences]);
  const size_t entries =
      cpu::CacheLayout(shape).table_stride() * shape.sequences;
  std::unique_ptr<int[]> table(entries != 0 ? new (std::nothrow) int[entries]
                                            : nullptr);
  if (!states || (entries != 0 && !table)) {
    return Status::Error("out of memory");
  }

  shape_ = shape;
  if (shape.v_dim == 0) shape_.v_dim = shape.head_dim;
  memory_ = std::move(memory);
  states_ = std::move(states);
  block_table_ = std::move(table);
  return {};
}

Status KvCache::CheckRoom(int sequence, int tokens) const {
  if (!Has(sequence)) return kNoSequence;
  if (tokens < 0) return Status::Error("tokens must not be negative");
  const SequenceState& state = states_[sequence];
  const int64_t end = int64_t{state.length} + tokens;
  if (shape_.kind == CacheKind::kRing) {
    if (end - WindowStart(shape_, state.length) > shape_.capacity) {
      return Status::Error(
          "the chunk would overwrite keys that its window needs; append and "
          "attend at most capacity - window + 1 tokens at a time");
    }
    return end <= kMaxTokens
               ? Status()
               : Status::Error("a sequence has at most 16777216 tokens");
  }
  if (end > shape_.capacity) {
    return Status::Error("the tokens do not fit in the cache's capacity");
  }
  if (block_table_ && end > int64_t{state.pages} * shape_.page_size) {
    return Status::Error("the tokens do not fit in the sequence's pages");
  }
  return {};
}

Status KvCache::Append(int sequence, int tokens, Tensor<const float> k,
                       Tensor<const float> v, Executor& executor,
                       std::string_view target, BeforePacking before) {
  if (const Status status = CheckRoom(sequence, tokens); !status.ok()) {
    return status;
  }
  if (tokens == 0) return {};
  if (!k.data || !v.data) return Status::Error("k and v must not be null");

  SequenceState& state = states_[sequence];
  cpu::Append(
      {.shape = shape_,
       .layout = cpu::CacheLayout(*this),
       .words = mutable_words(),
       .sequence = sequence,
       .keys = {state.length, state.length + tokens},
       .k = k,
       .v = v,
       .fits_statistics = shape_.dtype == DType::kInt8 &&
                          !state.statistics_given && state.length < kTileKeys,
       .before_packing = before},
      executor, target);
  state.length += tokens;
  state.oldest = std::max(state.oldest, state.length - shape_.capacity);
  return {};
}

Status KvCache::Truncate(int sequence, int length) {
  if (!Has(sequence)) return kNoSequence;
  SequenceState& state = states_[sequence];
  if (length < 0 || length > state.length) {
    return Status::Error("length must be from 0 to the sequence's length");
  }
  if (length != 0 && WindowStart(shape_, length) < state.oldest) {
    return Status::Error("the ring has overwritten keys that length needs");
  }
  // Later tiles are never read, and Append clears each as it starts it.
  if (length % kTileKeys != 0) {
    const cpu::CacheLayout layout(*this);
    for (int head = 0; head < shape_.kv_heads; ++head) {
      cpu::ClearSlots(
          shape_.dtype, layout.tile(),
          mutable_words() + layout.TileOffset(sequence, head, length),
          length % kTileKeys);
    }
  }
  state.length = length;
  if (length == 0) state.oldest = 0;
  return {};
}

Status KvCache::SetPages(int sequence, std::span<const int> pages) {
  if (!Has(sequence)) return kNoSequence;
  if (!block_table_) return kNotPaged;
  const ptrdiff_t stride = cpu::CacheLayout(shape_).table_stride();
  if (std::ssize(pages) > stride) {
    return Status::Error("there are more pages than the capacity needs");
  }
  if (std::ssize(pages) * shape_.page_size < Length(sequence)) {
    return Status::Error("the pages are too few for the sequence's length");
  }
  for (const int page : pages) {
    if (!InRange(page, 0, shape_.pages - 1)) {
      return Status::Error("the cache has no such page");
    }
  }
  std::ranges::copy(pages, &block_table_[sequence * stride]);
  states_[sequence].pages = static_cast<int>(pages.size());
  return {};
}

Status KvCache::AdoptPages(int sequence, int length) {
  if (!Has(sequence)) return kNoSequence;
  if (!block_table_) return kNotPaged;
  if (Length(sequence) != 0) return kNotEmpty;
  if (const Status status = CheckRoom(sequence, length); !status.ok()) {
    return status;
  }
  if (length % shape_.page_size != 0) {
    return Status::Error("length must be a multiple of page_size");
  }
  if (shape_.dtype == DType::kInt8 && !states_[sequence].statistics_given) {
    return Status::Error("int8 needs the statistics that the pages were given");
  }
  states_[sequence].length = length;
  return {};
}

Status KvCache::SetKeyStatistics(int sequence, KeyStatistics statistics) {
  if (!Has(sequence)) return kNoSequence;
  if (shape_.dtype != DType::kInt8) {
    return Status::Error("only an int8 cache has key statistics");
  }
  if (Length(sequence) != 0) return kNotEmpty;
  const bool given = statistics.centre || statistics.spread;
  const cpu::HeadStatistics<float> own(
      mutable_words(), cpu::CacheLayout(shape_), sequence, /*kv_head=*/0);
  if (given && !cpu::AreUsable(statistics, own.stride)) {
    return Status::Error(
        "each centre must be finite, and each spread finite and at least "
        "1e-30");
  }
  if (given) cpu::CopyStatistics(statistics, own);
  states_[sequence].statistics_given = given;
  return {};
}

KeyStatistics KvCache::StatisticsOf(int sequence) const {
  if (shape_.dtype != DType::kInt8) return {};
  const cpu::HeadStatistics<const float> own(words(), cpu::CacheLayout(shape_),
                                             sequence, /*kv_head=*/0);
  return {own.centre, own.spread};
}

}  // namespace attune
