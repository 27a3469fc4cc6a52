#include "tests/kernels/scenario.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <sstream>
#include <utility>

#include "hwy/base.h"
#include "kernels/cpu/cache_layout.h"
#include "tests/kernels/executors.h"

namespace attune::test {
namespace {

// A row of fewer values can cancel to nearly zero, and then its relative error
// says nothing about the kernel. Such values are drawn positive.
constexpr int kMinSignedValueDim = 16;

int Longest(const Spec& spec, int Sequence::* length) {
  int longest = 0;
  for (const Sequence& sequence : spec.sequences) {
    longest = std::max(longest, sequence.*length);
  }
  return longest;
}

template <class T>
Array<T> PerQuery(const Spec& spec, int dim, T fill) {
  return Array<T>(spec.layout, static_cast<int>(spec.sequences.size()),
                  spec.problem.heads, Longest(spec, &Sequence::q_len), dim,
                  fill);
}

Array<float> PerKey(const Spec& spec, int dim) {
  return Array<float>(spec.layout, static_cast<int>(spec.sequences.size()),
                      spec.problem.kv_heads, Longest(spec, &Sequence::kv_len),
                      dim, kNaN);
}

// NaN wherever `values` is.
Array<uint16_t> Narrowed(const Spec& spec, const Array<float>& values,
                         int dim) {
  const int keys = Longest(spec, &Sequence::kv_len);
  const int batch = static_cast<int>(spec.sequences.size());
  Array<uint16_t> halves(spec.layout, batch, spec.problem.kv_heads, keys, dim,
                         0xFFFF);
  const auto narrow = [&](float value) {
    return spec.problem.kv_dtype == DType::kF16
               ? std::bit_cast<uint16_t>(hwy::F16FromF32(value))
               : std::bit_cast<uint16_t>(hwy::BF16FromF32(value));
  };
  for (int b = 0; b < batch; ++b) {
    for (int head = 0; head < spec.problem.kv_heads; ++head) {
      for (int key = 0; key < keys; ++key) {
        const float* row = values.Row(b, head, key);
        std::transform(row, row + dim, halves.Row(b, head, key), narrow);
      }
    }
  }
  return halves;
}

// The fewest of the latest tokens that hold all the keys which a query sees.
int RingCapacity(const Spec& spec) {
  const int window = spec.problem.window;
  int capacity = window;
  for (const Sequence& sequence : spec.sequences) {
    const int first =
        sequence.q_start.value_or(sequence.kv_len - sequence.q_len);
    capacity =
        std::max(capacity, sequence.kv_len - std::max(first - window + 1, 0));
  }
  return capacity;
}

}  // namespace

Scenario::Scenario(Spec description)
    : spec(std::move(description)),
      problem(spec.AsProblem()),
      q(PerQuery(spec, problem.head_dim, kNaN)),
      k(PerKey(spec, problem.head_dim)),
      v(PerKey(spec, problem.ValueDim())),
      bias(PerQuery(spec, spec.bias ? Longest(spec, &Sequence::kv_len) : 0,
                    kNaN)) {
  std::mt19937 engine(spec.seed);
  std::normal_distribution<float> distribution;
  const auto normal = [&] { return distribution(engine); };
  const auto value = [&] {
    return problem.ValueDim() < kMinSignedValueDim ? std::abs(normal())
                                                   : normal();
  };

  for (int b = 0; const Sequence& sequence : spec.sequences) {
    for (int head = 0; head < problem.kv_heads; ++head) {
      for (int key = 0; key < sequence.kv_len; ++key) {
        std::generate_n(k.Row(b, head, key), problem.head_dim, normal);
        std::generate_n(v.Row(b, head, key), problem.ValueDim(), value);
      }
    }
    ++b;
  }
  for (const auto [b, head, token] : Rows()) {
    std::generate_n(q.Row(b, head, token), problem.head_dim, normal);
    if (!spec.bias) continue;
    const bool hide_all = engine() % 16 == 0;
    std::generate_n(bias.Row(b, head, token), spec.sequences[b].kv_len, [&] {
      return hide_all || engine() % 5 == 0 ? -kInf : normal();
    });
  }
  for (int head = 0; head < problem.heads; ++head) {
    if (spec.alibi) alibi.push_back(std::ldexp(0.7F, -(head % 8)));
    if (spec.sinks) sinks.push_back(head % 4 == 3 ? -kInf : 2 + normal());
  }
  FillCache();
}

std::vector<RowIndex> Scenario::Rows() const {
  std::vector<RowIndex> rows;
  for (int b = 0; const Sequence& sequence : spec.sequences) {
    for (int head = 0; head < problem.heads; ++head) {
      for (int token = 0; token < sequence.q_len; ++token) {
        rows.push_back({b, head, token});
      }
    }
    ++b;
  }
  return rows;
}

void Scenario::Probe(RowIndex row, int key) const {
  const float* from = k.Row(row.batch, row.head / problem.GroupSize(), key);
  std::transform(from, from + problem.head_dim,
                 q.Row(row.batch, row.head, row.token),
                 [](float value) { return 1.2F * value; });
}

void Scenario::ProbeEdges() const {
  std::mt19937 engine(spec.seed);
  for (const RowIndex row : Rows()) {
    const Sequence& sequence = spec.sequences[row.batch];
    if (sequence.kv_len == 0) continue;
    const int p =
        sequence.q_start.value_or(sequence.kv_len - sequence.q_len) + row.token;
    // Blocks and splits end on tiles too.
    const int tile =
        RoundDown(static_cast<int>(engine() % sequence.kv_len), cpu::kTileKeys);
    std::vector<int> edges = {p + 1, tile, sequence.kv_len};
    if (sequence.prefix > 0) edges.push_back(sequence.prefix);
    if (problem.window > 0) {
      edges.insert(edges.end(), {p - problem.window + 1, p + problem.window});
    }
    const int edge = edges[engine() % edges.size()];
    const int key = edge - static_cast<int>(engine() % 2);
    Probe(row, std::clamp(key, 0, sequence.kv_len - 1));
  }
}

CacheShape Scenario::Shape() const {
  CacheShape shape{.dtype = problem.kv_dtype,
                   .sequences = static_cast<int>(spec.sequences.size()),
                   .kv_heads = problem.kv_heads,
                   .head_dim = problem.head_dim,
                   .v_dim = problem.v_dim,
                   .capacity = std::max(Longest(spec, &Sequence::kv_len), 1),
                   .kind = problem.cache,
                   .page_size = problem.page_size};
  if (shape.kind == CacheKind::kRing) {
    shape.window = problem.window;
    shape.capacity = RingCapacity(spec);
  } else if (shape.kind == CacheKind::kPaged) {
    shape.pages = shape.sequences * DivCeil(shape.capacity, shape.page_size);
  }
  return shape;
}

void Scenario::FillCache(Buffer memory) {
  if (problem.cache == CacheKind::kPlain) {
    plain = {k.view(), v.view()};
    if (problem.kv_dtype == DType::kF32) return;
    halves.clear();
    plain.k = halves.emplace_back(Narrowed(spec, k, problem.head_dim)).view();
    plain.v = halves.emplace_back(Narrowed(spec, v, problem.ValueDim())).view();
    return;
  }
  const CacheShape shape = Shape();
  ASSERT_TRUE(IsOk(cache.Init(shape, std::move(memory))));
  std::vector<int> pages(shape.pages);
  std::iota(pages.begin(), pages.end(), 0);
  std::ranges::shuffle(pages, std::mt19937(spec.seed));
  const size_t pages_each = pages.size() / shape.sequences;
  const int chunk = shape.capacity - std::max(shape.window - 1, 0);
  SerialExecutor executor;
  for (int b = 0; const Sequence& sequence : spec.sequences) {
    if (!pages.empty()) {
      ASSERT_TRUE(
          IsOk(cache.SetPages(b, {&pages[b * pages_each], pages_each})));
    }
    for (int key = 0; key < sequence.kv_len; key += chunk) {
      ASSERT_TRUE(IsOk(cache.Append(b, std::min(chunk, sequence.kv_len - key),
                                    k.view().From(b, key),
                                    v.view().From(b, key), executor)));
    }
    ++b;
  }
}

Result Scenario::BlankResult() const {
  return {PerQuery(spec, problem.ValueDim(), kNaN),
          PerQuery(spec, 1, SoftmaxState{kNaN, kNaN})};
}

Operands Scenario::Inputs() const {
  return {.q = q.view(),
          .bias = spec.bias ? bias.view() : Tensor<float>(),
          .alibi = spec.alibi ? alibi.data() : nullptr,
          .sinks = spec.sinks ? sinks.data() : nullptr};
}

Operands Scenario::OperandsFor(const Result& result) const {
  Operands operands = Inputs();
  operands.out = result.out.view();
  operands.states = result.states.view();
  return operands;
}

Result Scenario::Run(const Config& config, Executor& executor,
                     Buffer& workspace) const {
  Result result = BlankResult();
  const auto attend = [&](const auto& kv) {
    return Attend(problem, config, OperandsFor(result), kv, executor,
                  workspace);
  };
  EXPECT_TRUE(
      IsOk(problem.cache == CacheKind::kPlain ? attend(plain) : attend(cache)));
  return result;
}

Result Scenario::Run(const Config& config, int workers) const {
  BackwardExecutor executor(workers);
  Buffer workspace;
  return Run(config, executor, workspace);
}

std::vector<Config> EveryKernel() {
  std::vector<Config> configs;
  for (const std::string_view target : Targets()) {
    configs.push_back({.family = kThreePassFamily, .target = target});
    configs.push_back({.family = kFlashFamily, .target = target});
    configs.push_back({.family = kFlashFamily,
                       .target = target,
                       .vtile = 3,
                       .target_parallelism = 512,
                       .block_m = 7,
                       .block_n = 16,
                       .block_d = 32});
  }
  return configs;
}

std::string Describe(DType dtype) {
  return std::array{"F32", "BF16", "F16", "Int8"}.at(static_cast<int>(dtype));
}

std::string Describe(const Spec& spec) {
  const Problem& problem = spec.problem;
  std::ostringstream text;
  text << Describe(problem.kv_dtype)
       << " cache=" << static_cast<int>(problem.cache)
       << " page_size=" << problem.page_size
       << (problem.mask == Mask::kCausal ? " causal" : " unmasked")
       << " heads=" << problem.heads << " kv_heads=" << problem.kv_heads
       << " head_dim=" << problem.head_dim << " v_dim=" << problem.v_dim
       << " window=" << problem.window << " scale=" << problem.scale
       << " softcap=" << problem.softcap << " bias=" << spec.bias
       << " alibi=" << spec.alibi << " sinks=" << spec.sinks
       << " layout=" << static_cast<int>(spec.layout) << " seed=" << spec.seed;
  for (const Sequence& sequence : spec.sequences) {
    text << " [q_len=" << sequence.q_len << " kv_len=" << sequence.kv_len
         << " prefix=" << sequence.prefix;
    if (sequence.q_start) text << " q_start=" << *sequence.q_start;
    text << "]";
  }
  return text.str();
}

std::string Describe(const Config& config) {
  std::ostringstream text;
  text << config.family << " " << config.target << " vtile=" << config.vtile
       << " target_parallelism=" << config.target_parallelism
       << " block_m=" << config.block_m << " block_n=" << config.block_n
       << " block_d=" << config.block_d
       << " prefetch_streams=" << config.prefetch_streams;
  return text.str();
}

testing::AssertionResult IsOk(Status status) {
  return testing::AssertionResult(status.ok()) << status.message();
}

testing::AssertionResult FailsWith(Status status, std::string_view cause) {
  const bool named =
      std::string_view(status.message()).find(cause) != std::string_view::npos;
  return testing::AssertionResult(!status.ok() && named)
         << "got \"" << status.message() << "\" for \"" << cause << "\"";
}

}  // namespace attune::test
