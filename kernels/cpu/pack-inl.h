// Writes rows of K and V into a tile. See cache_layout.h.

#if defined(ATTUNE_KERNELS_CPU_PACK_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_PACK_INL_H_
#undef ATTUNE_KERNELS_CPU_PACK_INL_H_
#else
#define ATTUNE_KERNELS_CPU_PACK_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "hwy/highway.h"
#include "kernels/cpu/lanes-inl.h"
#include "kernels/cpu/target_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

inline constexpr int kMaxPaddedDim = RoundUp(kMaxHeadDim, kPanelWidth);

// The bits of 16-bit values, which are the same on every target.
template <DType kDType>
HWY_INLINE hn::Vec<Narrow<uint16_t>> Round(VF values) {
  const Narrow<uint16_t> d;
  if constexpr (kDType == DType::kF16) {
    // An infinity would make NaN of every row, even those it is hidden from.
    return hn::BitCast(
        d, hn::DemoteTo(Narrow<hwy::float16_t>(), Saturate(values, 65504)));
  } else {
    // Only some targets' conversions keep denormals.
    const auto denormal = hn::Lt(
        hn::Abs(values), hn::Set(DF(), std::numeric_limits<float>::min()));
    return hn::BitCast(d, hn::DemoteTo(Narrow<hwy::bfloat16_t>(),
                                       hn::IfThenZeroElse(denormal, values)));
  }
}

// Those bits for a vector of a row. A row of 16-bit values has them already.
template <DType kDType, class T>
HWY_INLINE hn::Vec<Narrow<uint16_t>> LoadHalves(const T* row, int column,
                                                int size) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return Round<kDType>(LoadPadded(row, column, size));
  } else {
    return hn::BitCast(Narrow<uint16_t>(), LoadUpTo(row, column, size));
  }
}

// Calls store(column, its vector of int8) up to the padded size, and returns
// the scale.
template <class Value, class Store>
HWY_INLINE float RoundToInt8(int size, const Value& value, const Store& store) {
  HWY_ALIGN float row[kMaxPaddedDim];
  size = RoundUp(size, kPanelWidth);
  VU sizes = hn::Zero(DU());
  for (int column = 0; column < size; column += Lanes()) {
    const VF values = value(column);
    hn::Store(values, DF(), row + column);
    sizes = Larger(sizes, values);
  }
  const Quantizer quantizer(sizes, 127);
  for (int column = 0; column < size; column += Lanes()) {
    // A fused multiply-add would round ties otherwise on some targets.
    const VI levels = hn::NearestInt(hn::Mul(hn::Load(DF(), row + column),
                                             hn::Set(DF(), quantizer.inverse)));
    store(column, hn::BitCast(DU(), levels));
  }
  return quantizer.scale;
}

template <class T>
HWY_INLINE void PrefetchAhead(const TileRows<T>& rows, StridedRows<T> array,
                              int index, int size) {
  if (index >= rows.ahead) return;
  for (int i = 0; i < size; i += 64 / sizeof(T)) {
    __builtin_prefetch(array[rows.count + index] + i);
  }
}

// Returns a key's column of K: in `buffer`, unless the key will do as it is.
// An f16 takes a word here.
template <DType kDType, class T>
HWY_INLINE const Word* EncodeKey(const TileRows<T>& rows, int index,
                                 Word* buffer, float* scales) {
  PrefetchAhead(rows, rows.k, index, rows.head_dim);
  const T* key = rows.k[index];
  const int size = rows.head_dim;
  if (kDType != DType::kF16 && sizeof(T) == BytesPerValue(kDType) &&
      (size * sizeof(T) | reinterpret_cast<uintptr_t>(key)) % sizeof(Word) ==
          0) {
    return reinterpret_cast<const Word*>(key);
  }
  if constexpr (kDType == DType::kInt8) {
    const auto normalised = [&](int d) HWY_ATTR {
      return hn::Mul(hn::Sub(LoadPadded(key, d, size),
                             LoadPadded(rows.statistics.centre, d, size)),
                     LoadPadded(rows.statistics.inverse_spread, d, size));
    };
    scales[index] =
        RoundToInt8(size, normalised, [&](int d, VU levels) HWY_ATTR {
          hn::Store(hn::TruncateTo(Narrow<uint8_t>(),
                                   hn::Add(levels, hn::Set(DU(), 128))),
                    Narrow<uint8_t>(), reinterpret_cast<uint8_t*>(buffer) + d);
        });
  } else {
    for (int d = 0; d < RoundUp(size, 2); d += Lanes()) {
      if constexpr (kDType == DType::kF32) {
        hn::Store(hn::BitCast(DU(), LoadPadded(key, d, size)), DU(),
                  buffer + d);
      } else if constexpr (kDType == DType::kF16) {
        hn::Store(hn::PromoteTo(DU(), LoadHalves<kDType>(key, d, size)), DU(),
                  buffer + d);
      } else {
        hn::Store(LoadHalves<kDType>(key, d, size), Narrow<uint16_t>(),
                  reinterpret_cast<uint16_t*>(buffer) + d);
      }
    }
  }
  return buffer;
}

// Writes four keys to adjacent columns, four rows at a time.
template <class Cell>
HWY_INLINE void TransposeFour(const Word* const* keys, int rows, Cell* out) {
  const hn::Full128<uint32_t> d;
  const hn::Full128<uint64_t> pairs;
  const auto store = [&](auto words) HWY_ATTR {
    const hn::Rebind<Cell, decltype(d)> cells;
    if constexpr (sizeof(Cell) == sizeof(Word)) {
      hn::StoreU(hn::BitCast(d, words), d, out);
    } else {
      hn::StoreU(hn::TruncateTo(cells, hn::BitCast(d, words)), cells, out);
    }
    out += kTileKeys;
  };
  int row = 0;
  for (; row + 4 <= rows; row += 4) {
    const auto k0 = hn::LoadU(d, keys[0] + row);
    const auto k1 = hn::LoadU(d, keys[1] + row);
    const auto k2 = hn::LoadU(d, keys[2] + row);
    const auto k3 = hn::LoadU(d, keys[3] + row);
    const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(d, k0, k1));
    const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(d, k2, k3));
    const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(d, k0, k1));
    const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(d, k2, k3));
    store(hn::InterleaveLower(pairs, low01, low23));
    store(hn::InterleaveUpper(pairs, low01, low23));
    store(hn::InterleaveLower(pairs, high01, high23));
    store(hn::InterleaveUpper(pairs, high01, high23));
  }
  for (; row < rows; ++row, out += kTileKeys) {
    for (int i = 0; i < 4; ++i) out[i] = static_cast<Cell>(keys[i][row]);
  }
}

template <DType kDType, class T>
HWY_INLINE void PackKeys(const TileRows<T>& rows, const TileLayout& layout,
                         Word* tile) {
  using Cell = hwy::If<kDType == DType::kF16, uint16_t, Word>;
  const int height = layout.k_depth * (kDType == DType::kF16 ? 2 : 1);
  Cell* const columns = reinterpret_cast<Cell*>(tile) + rows.slot;
  float* const scales =
      reinterpret_cast<float*>(tile + layout.KeyScales()) + rows.slot;
  HWY_ALIGN Word buffers[4][kMaxPaddedDim];
  int i = 0;
  for (; i + 4 <= rows.count; i += 4) {
    const Word* keys[4];
    for (int j = 0; j < 4; ++j) {
      keys[j] = EncodeKey<kDType>(rows, i + j, buffers[j], scales);
    }
    TransposeFour(keys, height, columns + i);
  }
  for (; i < rows.count; ++i) {
    const Word* key = EncodeKey<kDType>(rows, i, buffers[0], scales);
    for (ptrdiff_t row = 0; row < height; ++row) {
      columns[row * kTileKeys + i] = static_cast<Cell>(key[row]);
    }
  }
}

template <DType kDType, class T>
HWY_INLINE void PackValue(const T* value, int v_dim, int slot,
                          const TileLayout& layout, Word* tile) {
  constexpr int kPack = sizeof(Word) / BytesPerValue(kDType);
  constexpr ptrdiff_t kPanelWords = kPanelWidth * kTileKeys / kPack;
  const int place = slot % kPack;
  Word* const first_row =
      tile + layout.ValuePanelOffset(0) + ptrdiff_t{slot / kPack} * kPanelWidth;
  // Joins the earlier keys of the same words.
  const auto store = [&](VU bits, Word* words) ATTUNE_INLINED {
    if (place != 0) {
      bits = hn::Or(hn::ShiftLeftSame(bits, place * 32 / kPack),
                    hn::Load(DU(), words));
    }
    hn::Store(bits, DU(), words);
  };
  if constexpr (kDType == DType::kInt8) {
    reinterpret_cast<float*>(tile + layout.ValueScales())[slot] = RoundToInt8(
        v_dim,
        [&](int column) HWY_ATTR { return LoadPadded(value, column, v_dim); },
        [&](unsigned column, VU levels) HWY_ATTR {
          store(hn::And(levels, hn::Set(DU(), 0xFF)),
                first_row + column / kPanelWidth * kPanelWords +
                    column % kPanelWidth);
        });
  } else {
    const auto pack_panel = [&](ptrdiff_t panel, int size) ATTUNE_INLINED {
      const T* values = value + panel * kPanelWidth;
      Word* row = first_row + panel * kPanelWords;
      for (int i = 0; i < kPanelWidth; i += Lanes()) {
        if constexpr (kDType == DType::kF32) {
          store(hn::BitCast(DU(), LoadPadded(values, i, size)), row + i);
        } else if constexpr (kDType == DType::kBF16) {
          store(hn::PromoteTo(DU(), LoadHalves<kDType>(values, i, size)),
                row + i);
        } else {
          hn::Store(
              LoadHalves<kDType>(values, i, size), Narrow<uint16_t>(),
              reinterpret_cast<uint16_t*>(row + place * kPanelWidth / 2) + i);
        }
      }
    };
    const int whole = v_dim / kPanelWidth;
    for (int panel = 0; panel < whole; ++panel) pack_panel(panel, kPanelWidth);
    if (whole != layout.v_panels) pack_panel(whole, v_dim % kPanelWidth);
  }
}

template <DType kDType, class T>
void PackTile(const TileRows<T>& shared_rows, Word* tile) {
  // A copy, which the compiler knows that no store to the tile can change.
  const TileRows<T> rows = shared_rows;
  const TileLayout layout(kDType, rows.head_dim, rows.v_dim);
  if (rows.slot == 0 && rows.count < kTileKeys && rows.v.data) {
    std::fill_n(tile, layout.Words(), 0);
  }
  PackKeys<kDType>(rows, layout, tile);
  for (int i = 0; rows.v.data && i < rows.count; ++i) {
    PrefetchAhead(rows, rows.v, i, rows.v_dim);
    PackValue<kDType>(rows.v[i], rows.v_dim, rows.slot + i, layout, tile);
  }
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_PACK_INL_H_
