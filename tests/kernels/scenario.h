// A problem with seeded inputs and a filled cache.

#ifndef ATTUNE_TESTS_KERNELS_SCENARIO_H_
#define ATTUNE_TESTS_KERNELS_SCENARIO_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "attune/attention.h"
#include "gtest/gtest.h"
#include "tests/kernels/array.h"

namespace attune::test {

inline constexpr DType kDTypes[] = {DType::kF32, DType::kBF16, DType::kF16,
                                    DType::kInt8};

struct Spec {
  // Valid while this spec is.
  Problem AsProblem() const {
    Problem whole = problem;
    whole.sequences = sequences;
    return whole;
  }

  Problem problem;  // Without its sequences.
  std::vector<Sequence> sequences;
  Layout layout = Layout::kHeadMajor;
  bool bias = false;  // Also hides a fifth of the keys, and some whole rows.
  bool alibi = false;
  bool sinks = false;
  uint32_t seed = 1;
};

// Whatever a call leaves unwritten stays NaN.
struct Result {
  bool SameBits(const Result& other) const {
    return out.SameBits(other.out) && states.SameBits(other.states);
  }

  Array<float> out;
  Array<SoftmaxState> states;
};

struct RowIndex {
  int batch;
  int head;
  int token;
};

// Inputs are unit normal, and NaN wherever a kernel has no business reading.
struct Scenario {
  explicit Scenario(Spec description);

  std::vector<RowIndex> Rows() const;
  // Makes the row a probe, which misses by far if `key` is lost or leaks.
  void Probe(RowIndex row, int key) const;
  // Probes with every row, at either side of its mask's edges and of tiles'.
  void ProbeEdges() const;

  CacheShape Shape() const;
  // Puts k and v into a new cache of the problem's kind. A ring is small enough
  // to wrap, and pages are out of order.
  void FillCache(Buffer memory = {});

  Result BlankResult() const;
  Operands Inputs() const;
  Operands OperandsFor(const Result& result) const;
  Result Run(const Config& config, Executor& executor, Buffer& workspace) const;
  Result Run(const Config& config, int workers = 1) const;

  Spec spec;
  Problem problem;
  Array<float> q, k, v, bias;
  std::vector<float> alibi, sinks;
  KvCache cache;
  PlainKv plain;
  std::vector<Array<uint16_t>> halves;  // What a 16-bit `plain` points to.
};

// For each target: three_pass, and flash untuned and in small, split pieces.
std::vector<Config> EveryKernel();

std::string Describe(DType dtype);
std::string Describe(const Spec& spec);
std::string Describe(const Config& config);

testing::AssertionResult IsOk(Status status);
testing::AssertionResult FailsWith(Status status, std::string_view cause);

}  // namespace attune::test

#endif  // ATTUNE_TESTS_KERNELS_SCENARIO_H_
