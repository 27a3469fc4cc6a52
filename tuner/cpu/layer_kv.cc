#include "tuner/cpu/layer_kv.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "hwy/base.h"
#include "kernels/visibility.h"
#include "tuner/errors.h"

namespace attune::tuner::cpu {
namespace {

// A ring has room for chunks of at least this many tokens.
constexpr int kMinRingChunk = 64;

int Capacity(const Problem& problem) {
  return std::max(Longest(problem, &Sequence::kv_len), 1);
}

CacheShape ShapeOf(const Problem& problem) {
  CacheShape shape{.dtype = problem.kv_dtype,
                   .sequences = static_cast<int>(problem.sequences.size()),
                   .kv_heads = problem.kv_heads,
                   .head_dim = problem.head_dim,
                   .v_dim = problem.v_dim,
                   .capacity = Capacity(problem),
                   .kind = problem.cache,
                   .page_size = problem.page_size};
  if (problem.cache == CacheKind::kRing) {
    // A window that is wider than the context is as good as one that is not.
    shape.window = std::min(problem.window, shape.capacity);
    const int chunk =
        std::max(Longest(problem, &Sequence::q_len), kMinRingChunk);
    shape.capacity = std::min(shape.window - 1 + chunk, shape.capacity);
  } else if (problem.cache == CacheKind::kPaged) {
    for (const Sequence& sequence : problem.sequences) {
      shape.pages += DivCeil(sequence.kv_len, problem.page_size);
    }
  }
  return shape;
}

class CachedKv final : public LayerKv {
 public:
  CachedKv(const KvSource& source, std::span<std::byte> memory,
           Executor& threads)
      : source_(source), sequences_(source.problem.sequences) {
    const CacheShape shape = ShapeOf(source.problem);
    Require(cache_.Init(shape, Buffer(memory)));
    if (shape.kind == CacheKind::kPaged) ScatterPages();
    const int chunk = shape.capacity - std::max(shape.window - 1, 0);
    for (int b = 0; b < shape.sequences; ++b) {
      for (int end = shape.capacity; cache_.Length(b) < sequences_[b].kv_len;
           end += chunk) {
        AppendUpTo(b, std::min(end, sequences_[b].kv_len), threads, {});
      }
    }
    DropNew();
  }

  void AppendNew(Executor& threads, std::string_view target) override {
    for (int b = 0; b < std::ssize(sequences_); ++b) {
      AppendUpTo(b, sequences_[b].kv_len, threads, target);
    }
  }

  void DropNew() override {
    for (int b = 0; b < std::ssize(sequences_); ++b) {
      Require(cache_.Truncate(
          b, std::max(sequences_[b].kv_len - sequences_[b].q_len, 0)));
    }
  }

  KvCache* cache() override { return &cache_; }

  Status Attend(const Kernel& kernel, const Operands& operands,
                Executor& threads, Buffer& workspace) const override {
    return kernel.attend(source_.problem, operands, cache_, threads, workspace);
  }

 private:
  // As in a server that has run for a while.
  void ScatterPages() {
    std::vector<int> pages(cache_.shape().pages);
    std::iota(pages.begin(), pages.end(), 0);
    std::ranges::shuffle(pages, std::mt19937(pages.size()));
    std::span<const int> free = pages;
    for (int b = 0; b < std::ssize(sequences_); ++b) {
      const int count = DivCeil(sequences_[b].kv_len, cache_.shape().page_size);
      Require(cache_.SetPages(b, free.first(count)));
      free = free.subspan(count);
    }
  }

  void AppendUpTo(int b, int end, Executor& threads, std::string_view target) {
    const int first = source_.skipped[b] + cache_.Length(b);
    Require(cache_.Append(b, end - cache_.Length(b), source_.k.From(b, first),
                          source_.v.From(b, first), threads, target));
  }

  const KvSource& source_;
  std::span<const Sequence> sequences_;
  KvCache cache_;
};

// The engine writes these arrays itself, so there is nothing to append.
template <class T>
class PlainArrays final : public LayerKv {
 public:
  PlainArrays(const KvSource& source, std::span<std::byte> memory,
              Executor& threads)
      : problem_(source.problem) {
    const int keys = Capacity(problem_);
    const Tensor<T> k = HeadMajor(reinterpret_cast<T*>(memory.data()),
                                  problem_.kv_heads, keys, problem_.head_dim);
    const int batch = static_cast<int>(problem_.sequences.size());
    const Tensor<T> v = HeadMajor(k.Row(batch, 0, 0), problem_.kv_heads, keys,
                                  problem_.ValueDim());
    kv_ = {k, v};
    const int64_t heads = int64_t{batch} * problem_.kv_heads;
    const int workers = threads.Workers();
    threads.ForEach(workers, [&](int worker) {
      for (int64_t i = heads * worker / workers;
           i < heads * (worker + 1) / workers; ++i) {
        const int64_t b = i / problem_.kv_heads;
        const int64_t head = i % problem_.kv_heads;
        for (const auto& [from, to] : {std::pair{source.k, k}, {source.v, v}}) {
          for (int key = 0; key < problem_.sequences[b].kv_len; ++key) {
            const float* row = from.Row(b, head, source.skipped[b] + key);
            std::transform(
                row, row + to.token_stride, to.Row(b, head, key),
                [](float value) { return hwy::ConvertScalarTo<T>(value); });
          }
        }
      }
    });
  }

  void AppendNew(Executor& /*threads*/, std::string_view /*target*/) override {}
  void DropNew() override {}

  Status Attend(const Kernel& kernel, const Operands& operands,
                Executor& threads, Buffer& workspace) const override {
    return kernel.attend_plain(problem_, operands, kv_, threads, workspace);
  }

 private:
  const Problem& problem_;
  PlainKv kv_;
};

}  // namespace

size_t LayerKv::Bytes(const Problem& problem) {
  if (problem.cache != CacheKind::kPlain) {
    return KvCache::Bytes(ShapeOf(problem));
  }
  return RoundUp(problem.sequences.size() * problem.kv_heads *
                     Capacity(problem) * BytesPerValue(problem.kv_dtype) *
                     (problem.head_dim + problem.ValueDim()),
                 Buffer::kAlignment);
}

std::unique_ptr<LayerKv> LayerKv::Make(const KvSource& source,
                                       std::span<std::byte> memory,
                                       Executor& threads) {
  if (source.problem.cache != CacheKind::kPlain) {
    return std::make_unique<CachedKv>(source, memory, threads);
  }
  switch (source.problem.kv_dtype) {
    case DType::kBF16:
      return std::make_unique<PlainArrays<hwy::bfloat16_t>>(source, memory,
                                                            threads);
    case DType::kF16:
      return std::make_unique<PlainArrays<hwy::float16_t>>(source, memory,
                                                           threads);
    default:
      return std::make_unique<PlainArrays<float>>(source, memory, threads);
  }
}

}  // namespace attune::tuner::cpu
