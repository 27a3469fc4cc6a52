#include "tuner/cpu/limits.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "hwy/nanobenchmark.h"
#include "hwy/x86_cpuid.h"
#include "kernels/cpu/native_bf16.h"
#include "tuner/stopwatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tuner/cpu/limits.cc"
#include "hwy/foreach_target.h"  // Must come before highway.h.

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace attune::tuner::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using DF = hn::ScalableTag<float>;
using VF = hn::Vec<DF>;
using DI = hn::RebindToSigned<DF>;
using VI = hn::Vec<DI>;

// Enough independent sums to hide the instruction's latency.
constexpr size_t kSums = HWY_REGISTERS * 3 / 4;
constexpr int kSteps = 20'000;

template <class D, size_t>
using Sum = hn::Vec<D>;

// Without this GCC keeps a second copy of each integer sum, and spills.
template <class V>
HWY_INLINE void KeepInRegister([[maybe_unused]] V& sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(sum.raw));
#endif
}

// A parameter pack, because SVE's vectors cannot be in an array.
template <class D, size_t... kI, class Step>
HWY_INLINE void RunSteps(const Step& step, Sum<D, kI>... sum) {
  for (int i = 0; i < kSteps; ++i)
    ((sum = step(sum), KeepInRegister(sum)), ...);
  (KeepInRegister(sum), ...);
  float total = (static_cast<float>(hn::ReduceMax(D(), sum)) + ...);
  hwy::PreventElision(total);
}

// Returns the number of 32-bit lanes that it has updated.
template <class D = DF, class Step, size_t... kI>
HWY_INLINE double Repeat(const Step& step,
                         std::index_sequence<kI...> /*sums*/) {
  RunSteps<D, kI...>(step, hn::Iota(D(), kI + hwy::Unpredictable1())...);
  return static_cast<double>(kSteps * kSums * hn::Lanes(DF()));
}

// The Spin functions return the FLOPs that they have done.
double SpinF32() {
  const float factor = 0.7F * static_cast<float>(hwy::Unpredictable1());
  const auto step = [factor](VF sum) HWY_ATTR {
    return hn::MulAdd(sum, hn::Set(DF(), factor), hn::Set(DF(), factor));
  };
  return 2 * Repeat(step, std::make_index_sequence<kSums>());
}

double SpinBF16() {
#if ATTUNE_NATIVE_DOT_BF16
  const auto factor = hwy::BF16FromF32(0.7F * hwy::Unpredictable1());
  const auto step = [factor](VF sum) HWY_ATTR {
    const auto pairs = hn::Set(hn::Repartition<hwy::bfloat16_t, DF>(), factor);
    VF unused = hn::Zero(DF());
    return hn::ReorderWidenMulAccumulate(DF(), pairs, pairs, sum, unused);
  };
  return 4 * Repeat(step, std::make_index_sequence<kSums>());
#else
  return SpinF32();
#endif
}

// The int8 sums are factors too, or the products would leave the loop.
double SpinBytes() {
  const auto factor = static_cast<int8_t>(3 * hwy::Unpredictable1());
  const auto step = [factor](VI sum) HWY_ATTR {
    const hn::Repartition<int8_t, DI> bytes;
    const hn::Repartition<hwy::If<HWY_ARCH_ARM, int8_t, uint8_t>, DI> left;
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL
    // What stands in for VNNI, for values too small to saturate.
    const hn::Repartition<int16_t, DI> pairs;
    return hn::Add(sum,
                   hn::WidenMulPairwiseAdd(
                       DI(),
                       hn::SatWidenMulPairwiseAdd(pairs, hn::BitCast(left, sum),
                                                  hn::Set(bytes, factor)),
                       hn::Set(pairs, 1)));
#elif HWY_ARCH_X86
    // One instruction, which stays in the loop anyway.
    return hn::SumOfMulQuadAccumulate(DI(), hn::Set(left, factor),
                                      hn::Set(bytes, factor), sum);
#else
    return hn::SumOfMulQuadAccumulate(DI(), hn::BitCast(left, sum),
                                      hn::Set(bytes, factor), sum);
#endif
  };
  return 8 * Repeat<DI>(step, std::make_index_sequence<kSums>());
}

double SpinPairs() {
  const auto factor = static_cast<int16_t>(3 * hwy::Unpredictable1());
  const auto step = [factor](VI sum) HWY_ATTR {
    const hn::Repartition<int16_t, DI> pairs;
    return hn::Add(sum, hn::WidenMulPairwiseAdd(DI(), hn::BitCast(pairs, sum),
                                                hn::Set(pairs, factor)));
  };
  return 4 * Repeat<DI>(step, std::make_index_sequence<kSums>());
}

// Reads `streams` equal parts side by side, and returns the bytes read.
size_t Read(const std::byte* memory, size_t bytes, size_t streams) {
  constexpr size_t kLine = 64;
  const hn::CappedTag<uint32_t, kLine / sizeof(uint32_t)> d;
  // An odd number of lines keeps the streams out of each other's cache sets.
  const size_t length = ((bytes / streams / kLine - 1) | 1) * kLine;
  auto bits = hn::Zero(d);
  for (size_t offset = 0; offset < length; offset += kLine) {
    for (size_t stream = 0; stream < streams; ++stream) {
      // One load brings in the whole line.
      const std::byte* line = memory + stream * length + offset;
      bits =
          hn::Xor(bits, hn::Load(d, reinterpret_cast<const uint32_t*>(line)));
    }
  }
  uint32_t total = hn::ReduceSum(d, bits);
  hwy::PreventElision(total);
  return length * streams;
}

}  // namespace
}  // namespace attune::tuner::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace attune::tuner::cpu {
namespace {

HWY_EXPORT(SpinF32);
HWY_EXPORT(SpinBF16);
HWY_EXPORT(SpinBytes);
HWY_EXPORT(SpinPairs);
HWY_EXPORT(Read);

// The total of work(worker) over all workers, per second.
template <class Work>
double Rate(Executor& threads, const Work& work) {
  std::atomic<int64_t> total = 0;
  const Stopwatch stopwatch;
  threads.ForEach(threads.Workers(), [&](int worker) {
    total += static_cast<int64_t>(work(worker));
  });
  return static_cast<double>(total) / stopwatch.Seconds();
}

// All workers stop at one time, so a slow core does not idle the others.
template <class Spin>
double SpinRate(Executor& threads, const Spin& spin) {
  constexpr double kSeconds = 0.005;
  const Stopwatch stopwatch;
  return Rate(threads, [&](int /*worker*/) {
    double flops = spin();
    while (stopwatch.Seconds() < kSeconds) flops += spin();
    return flops;
  });
}

}  // namespace

double MeasurePeakFlops(DType dtype, Executor& threads) {
  if (dtype == DType::kInt8) {
    return std::max(
        SpinRate(threads, [] { return HWY_DYNAMIC_DISPATCH(SpinBytes)(); }),
        SpinRate(threads, [] { return HWY_DYNAMIC_DISPATCH(SpinPairs)(); }));
  }
  const double f32 =
      SpinRate(threads, [] { return HWY_DYNAMIC_DISPATCH(SpinF32)(); });
  if (dtype != DType::kBF16) return f32;
  // Some CPUs have a bf16 dot product that is slower than widening.
  return std::max(
      f32, SpinRate(threads, [] { return HWY_DYNAMIC_DISPATCH(SpinBF16)(); }));
}

double MeasureReadBytes(std::span<const std::byte> memory, Executor& threads) {
  // The patterns take turns over the quarters of each worker's share. A lap is
  // no shorter for that, and a sample is quicker.
  constexpr size_t kParts = 4;
  const size_t share = memory.size() / threads.Workers() / 4096 * 4096;
  double best = 0;
  for (size_t streams = 1; streams <= 8; ++streams) {
    const std::byte* part = memory.data() + streams % kParts * (share / kParts);
    best = std::max(best, Rate(threads, [&](int worker) {
                      return HWY_DYNAMIC_DISPATCH(Read)(
                          part + worker * share, share / kParts, streams);
                    }));
  }
  return best;
}

double ReferenceSeconds() {
  const Stopwatch stopwatch;
  HWY_DYNAMIC_DISPATCH(SpinF32)();
  return stopwatch.Seconds();
}

std::string LimitNote() {
#if HWY_ARCH_X86
  uint32_t leaf[4] = {};
  uint32_t subleaf[4] = {};
  if (hwy::x86::MaxLevel() >= 7) {
    hwy::x86::Cpuid(7, 0, leaf);
    hwy::x86::Cpuid(7, 1, subleaf);
  }
  if (hwy::x86::IsBitSet(leaf[3], /*AMX-BF16*/ 22)) {
    return "the bf16 and int8 limits leave out AMX, which Highway cannot reach";
  }
  const bool has_vnni = hwy::x86::IsBitSet(leaf[2], /*AVX512-VNNI*/ 11) ||
                        hwy::x86::IsBitSet(subleaf[0], /*AVX-VNNI*/ 4);
  if (has_vnni && (hwy::SupportedTargets() & HWY_AVX3_DL) == 0) {
    return "the int8 limit leaves out VNNI, which Highway cannot reach here";
  }
#endif
  return "";
}

}  // namespace attune::tuner::cpu

#endif  // HWY_ONCE
