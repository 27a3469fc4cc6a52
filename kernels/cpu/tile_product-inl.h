// The register-tile routine that serves Q x K, P x V and the layer's products.
//
// Queries, scores and outputs are stored as [columns / 16][rows][16], so that
// within a panel every row lies at a constant offset and needs no register.

#if defined(ATTUNE_KERNELS_CPU_TILE_PRODUCT_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_TILE_PRODUCT_INL_H_
#undef ATTUNE_KERNELS_CPU_TILE_PRODUCT_INL_H_
#else
#define ATTUNE_KERNELS_CPU_TILE_PRODUCT_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "hwy/highway.h"
#include "kernels/cpu/lanes-inl.h"
#include "kernels/cpu/tile_product.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// The registers for the sums and the vectors of the right matrix. One is left
// for the broadcast.
template <class Dot>
inline constexpr int kRegisters = HWY_REGISTERS - 1 - Dot::kTemporary;

// With two vectors a row, three quarters of the registers then hold sums.
inline constexpr int kMaxVtile = HWY_REGISTERS * 3 / 8;
template <class Dot>
inline constexpr int kMaxRows = std::min(kMaxVtile, kRegisters<Dot> / 2 - 1);

// The widest tile that fits, up to 4 vectors.
template <class Dot>
constexpr int VectorsFor(int rows) {
  if (HWY_REGISTERS == 16 && rows == 4) return 2;  // Zen 3 runs 4 x 3 slower.
  // With more than 2 * kMaxVtile sums, compilers spill.
  return std::min({kRegisters<Dot> / (rows + 1), 2 * kMaxVtile / rows, 4});
}

// Past two rows, widening narrow vectors leaves no time for spare prefetches.
template <class Dot>
constexpr int CursorsFor(int rows) {
  return Dot::kParts == 2 && HWY_MAX_BYTES <= 32 && rows > 2
             ? 2
             : kMaxPrefetchStreams;
}

template <class Dot, size_t>
using Sum = hn::Vec<typename Dot::Sums>;

// Adding `out` last keeps rounding errors from growing with the context.
template <class Dot>
HWY_INLINE void StoreSum(const Product& product, int /*row*/,
                         const Word* /*columns*/, VF sum, float* out) {
  if (product.accumulate) sum = hn::Add(sum, hn::Load(DF(), out));
  hn::Store(sum, DF(), out);
}

template <class Dot>
HWY_INLINE void StoreSum(const Product& product, int row, const Word* columns,
                         VI sum, float* out) {
  const RowTerms& terms = product.terms[row];
  // A query's excess and offset are those of all its pieces together.
  const bool is_later_piece = Dot::kForKeys && product.accumulate;
  if (Dot::kBiased && !is_later_piece) {
    sum = hn::Sub(sum, hn::Set(DI(), terms.excess));
  }
  VF values = hn::ConvertTo(DF(), sum);
  if constexpr (Dot::kForKeys) {
    values = hn::Mul(
        values,
        hn::BitCast(DF(), hn::Load(DU(), columns + product.column_scales)));
  }
  const VF start = !Dot::kForKeys || is_later_piece
                       ? hn::Load(DF(), out)
                       : hn::Set(DF(), terms.offset);
  hn::Store(hn::MulAdd(values, hn::Set(DF(), terms.scale), start), DF(), out);
}

// Forces the next part to load its words again: no register is free for them.
// Compilers must also be kept from putting off or regrouping the sums, or they
// spill.
template <class V>
HWY_INLINE void EndPart([[maybe_unused]] V& sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(sum.raw)::"memory");
#else
  asm volatile("" ::: "memory");
#endif
}

// GCC keeps the sums in their registers only if a loop adds to each just once.
// Otherwise it moves them around, and spills unless several registers are free.
inline constexpr bool kAddsOnceALoop = HWY_COMPILER_GCC_ACTUAL != 0;
inline constexpr int kUnrolledSteps = kAddsOnceALoop ? 1 : kPanelWidth;

// Computes kRows x kVectors sums. They are a parameter pack and not an array,
// because SVE's vectors have no size; the compiler merges the repeated loads.
template <class Dot, int kRows, int kVectors, size_t... kI>
HWY_INLINE void MultiplyTile(const Product& product, int column,
                             Prefetcher& prefetcher, Sum<Dot, kI>... sum) {
  const Word* starts[kVectors];
  float* outs[kVectors];
  for (int v = 0; v < kVectors; ++v) {
    const auto first = static_cast<unsigned>(column + v * Lanes());
    starts[v] = product.right + product.column_offsets[first / kPanelWidth] +
                Dot::WordOf(first % kPanelWidth);
    outs[v] = product.out + PanelIndex(kRows, static_cast<int>(first));
  }

  constexpr ptrdiff_t kSteps = kPanelWidth / Dot::kPack;
  // The tile of prefill with few registers, whose steps are short enough for
  // their prefetches to cost 3%.
  constexpr bool kPrefetchesByPanel = HWY_REGISTERS == 16 &&
                                      kRows == kMaxRows<Dot> && kVectors == 2 &&
                                      Dot::kParts == 1;
  constexpr bool kSplitsParts =
      kAddsOnceALoop && Dot::kParts == 2 &&
      (kRows + 1) * kVectors > HWY_REGISTERS * 11 / 16;

  const Word* panel = product.left;
  const ptrdiff_t* depth_offset = product.depth_offsets;
  ptrdiff_t stride =
      prefetcher.Stride(int64_t{kRows} * kVectors * Lanes() * Dot::kPack);
  for (int depth = product.depth; depth > 0; depth -= kPanelWidth) {
    prefetcher.Turn(stride);
    const ptrdiff_t right = *depth_offset++;
    const auto part = [&]<int kPart>(ptrdiff_t i) ATTUNE_INLINED {
      ((sum = Dot::template MulAdd<kPart>(
            panel + i * Dot::kLeftStep + kI / kVectors * kPanelWidth,
            starts[kI % kVectors] + right + i * kPanelWidth, sum)),
       ...);
      (EndPart(sum), ...);
    };
    if (kPrefetchesByPanel && depth >= kPanelWidth &&
        prefetcher.CanStep(kSteps * stride)) {
      prefetcher.Step(kSteps * stride);
      HWY_UNROLL(kUnrolledSteps)
      for (ptrdiff_t i = 0; i < kSteps; ++i) part.template operator()<0>(i);
    } else {
      const ptrdiff_t steps = DivCeil(HWY_MIN(depth, kPanelWidth), Dot::kPack);
      HWY_UNROLL(1)
      for (ptrdiff_t i = 0; i < steps; ++i) {
        prefetcher.Step<CursorsFor<Dot>(kRows)>(stride);
        part.template operator()<0>(i);
        if constexpr (Dot::kParts == 2 && !kSplitsParts)
          part.template operator()<1>(i);
      }
      if constexpr (kSplitsParts) {
        HWY_UNROLL(1)
        for (ptrdiff_t i = 0; i < steps; ++i) part.template operator()<1>(i);
      }
    }
    panel += ptrdiff_t{kRows} * kPanelWidth;
  }
  (StoreSum<Dot>(product, kI / kVectors, starts[kI % kVectors], sum,
                 outs[kI % kVectors] + kI / kVectors * kPanelWidth),
   ...);
}

template <class Dot, int kRows, int kVectors, size_t... kI>
HWY_INLINE void MultiplyTile(const Product& product, int column,
                             Prefetcher& prefetcher,
                             std::index_sequence<kI...> /*sums*/) {
  MultiplyTile<Dot, kRows, kVectors, kI...>(
      product, column, prefetcher,
      (void(kI), hn::Zero(typename Dot::Sums()))...);
}

// Covers the columns with tiles kVectors wide, and the rest with narrower ones.
template <class Dot, int kRows, int kVectors>
HWY_INLINE void MultiplyColumns(const Product& product, int column,
                                Prefetcher& prefetcher) {
  for (; column + (kVectors - 1) * Lanes() < product.columns;
       column += kVectors * Lanes()) {
    // 2 + 2 vectors hide more latency than 3 + 1.
    if (kVectors == 3 && DivCeil(product.columns - column, Lanes()) == 4) break;
    MultiplyTile<Dot, kRows, kVectors>(
        product, column, prefetcher,
        std::make_index_sequence<size_t{kRows} * kVectors>());
  }
  if constexpr (kVectors > 1) {
    MultiplyColumns<Dot, kRows, (kVectors + 1) / 2>(product, column,
                                                    prefetcher);
  }
}

template <class Dot, int kRows>
void MultiplyRows(const Product& shared_product,
                  Prefetcher& shared_prefetcher) {
  // Copies, which the compiler knows that no vector store can change.
  const Product product = shared_product;
  Prefetcher prefetcher = shared_prefetcher;
  constexpr int kVectors = VectorsFor<Dot>(kRows);
  MultiplyColumns<Dot, kRows, kVectors>(product, 0, prefetcher);
  shared_prefetcher = prefetcher;
}

// Multiplies 1 to kMaxRows rows, and advances the prefetcher by that work.
template <class Dot>
HWY_INLINE void Multiply(int rows, const Product& product,
                         Prefetcher& prefetcher) {
  static constexpr auto kByRows = []<size_t... kI>(std::index_sequence<kI...>) {
    return std::array{&MultiplyRows<Dot, kI + 1>...};
  }(std::make_index_sequence<kMaxRows<Dot>>());
  kByRows[rows - 1](product, prefetcher);
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_TILE_PRODUCT_INL_H_
