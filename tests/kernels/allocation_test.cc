#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "attune/layer.h"
#include "attune/thread_pool.h"
#include "gtest/gtest.h"
#include "kernels/arithmetic.h"
#include "tests/kernels/scenario.h"

// These sanitizers bring their own operator new.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define ATTUNE_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || \
    __has_feature(memory_sanitizer)
#define ATTUNE_SANITIZED
#endif
#endif

namespace {
std::atomic<int> allocations = 0;
}  // namespace

#ifndef ATTUNE_SANITIZED
// The array and nothrow forms call these. GCC would take an inlined free() for
// a mismatch with new.
[[gnu::noinline]] void* operator new(size_t bytes, std::align_val_t alignment) {
  ++allocations;
  const auto multiple = static_cast<size_t>(alignment);
  void* memory =
      std::aligned_alloc(multiple, attune::RoundUp(bytes + 1, multiple));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void* operator new(size_t bytes) {
  return operator new(bytes, std::align_val_t{alignof(std::max_align_t)});
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, size_t /*bytes*/) noexcept {
  operator delete(memory);
}
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
#endif

namespace attune::test {
namespace {

TEST(Allocation, ASteadyStateStepMakesNone) {
#ifdef ATTUNE_SANITIZED
  GTEST_SKIP() << "operator new cannot be counted under this sanitizer";
#endif
  const int at_start = allocations;
  Scenario scenario({.problem = {.kv_dtype = DType::kBF16,
                                 .heads = 4,
                                 .kv_heads = 2,
                                 .head_dim = 128},
                     .sequences = {{.q_len = 40, .kv_len = 200}},
                     .bias = true,
                     .alibi = true,
                     .sinks = true});
  ASSERT_GT(allocations, at_start) << "the counter is not in use";
  const Result result = scenario.BlankResult();
  const Operands operands = scenario.OperandsFor(result);
  ThreadPool pool(2);
  Buffer workspace;

  for (const Config& config : EveryKernel()) {
    const auto step = [&] {
      KvCache& cache = scenario.cache;
      return cache.Truncate(0, 160).ok() &&
             cache
                 .Append(0, 40, scenario.k.view().From(0, 160),
                         scenario.v.view().From(0, 160), pool, config.target)
                 .ok() &&
             Attend(scenario.problem, config, operands, cache, pool, workspace)
                 .ok();
    };
    ASSERT_TRUE(step());
    const int before = allocations;
    // A buffer allocates without operator new, but only to grow.
    const size_t workspace_bytes = workspace.size();
    ASSERT_TRUE(step());
    EXPECT_EQ(allocations, before) << Describe(config);
    EXPECT_EQ(workspace.size(), workspace_bytes) << Describe(config);
  }
}

TEST(Allocation, ASteadyStateLayerMakesNone) {
  Weights qkv;
  Weights out;
  Frequencies rope;
  KvCache cache;
  ASSERT_TRUE(qkv.Init({DType::kBF16, 256, 96}).ok() &&
              out.Init({DType::kBF16, 96, 128}).ok() &&
              rope.InitForRope({64}).ok() &&
              cache.Init({.kv_heads = 1, .head_dim = 64, .capacity = 40}).ok());
  const Sequence sequence{.q_len = 40, .kv_len = 40};
  const Problem problem{
      .heads = 2, .kv_heads = 1, .head_dim = 64, .sequences = {&sequence, 1}};
  std::vector<float> values(size_t{40} * 96);
  const Matrix<float> x{values.data(), 40, 96};
  ThreadPool pool(2);
  Buffer workspace;
  const auto step = [&] {
    return cache.Truncate(0, 0).ok() &&
           AttendLayer(problem, {.qkv = &qkv, .out = &out, .rope = &rope}, {},
                       x, x, cache, pool, workspace)
               .ok();
  };
  ASSERT_TRUE(step());
  const int before = allocations;
  const size_t workspace_bytes = workspace.size();
  ASSERT_TRUE(step());
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(workspace.size(), workspace_bytes);
}

}  // namespace
}  // namespace attune::test
