#include "kernels/cpu/append.h"

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/key_statistics.h"
#include "kernels/cpu/target_kernels.h"

namespace attune::cpu {
namespace {

// Below this, waking the workers costs more than they save.
constexpr int64_t kMinValuesPerWorker = 8192;

// Calls visit(i) for each i < count. Workers take equal runs in memory order,
// as Attend deals out its tasks, so each first touches the pages it will read.
template <class Visit>
void Deal(Executor& executor, int64_t count, int64_t values,
          const Visit& visit) {
  const int workers = static_cast<int>(
      std::clamp<int64_t>(std::min(values / kMinValuesPerWorker, count), 1,
                          std::max(executor.Workers(), 1)));
  executor.ForEach(workers, [&](int worker) {
    const int64_t stop = count * (worker + 1) / workers;
    for (int64_t i = count * worker / workers; i < stop; ++i) visit(i);
  });
}

template <class Float>
HeadStatistics<Float> StatisticsOf(const Appending& a, int head) {
  if (a.shape.dtype != DType::kInt8) return {};
  return {a.words, a.layout, a.sequence, head};
}

Word* TileOf(const Appending& a, int head, int key) {
  return a.words + a.layout.TileOffset(a.sequence, head, key);
}

// One key touches every line of K. Stores alone would miss a few at a time, and
// one head after the other.
void PrefetchSlot(const Appending& a) {
  const TileLayout& layout = a.layout.tile();
  const ptrdiff_t value_row = a.keys.begin % kTileKeys / layout.pack;
  for (int head = 0; head < a.shape.kv_heads; ++head) {
    Word* const tile = TileOf(a, head, a.keys.begin);
    const auto prefetch = [tile](ptrdiff_t offset) {
      __builtin_prefetch(tile + offset, /*rw=*/1);
    };
    for (ptrdiff_t row = 0; row < layout.k_depth; ++row) {
      prefetch(row * kPanelWidth);
    }
    for (int panel = 0; panel < layout.v_panels; ++panel) {
      prefetch(layout.ValuePanelOffset(panel) + value_row * kPanelWidth);
    }
    for (ptrdiff_t row = 0; row < layout.scale_rows; ++row) {
      prefetch(layout.KeyScales() + row * kPanelWidth);
    }
  }
}

void Refit(const Appending& a, int head, const DTypeKernels& kernels) {
  if (a.before_packing) a.before_packing(head, 0, a.keys.size());
  const int held = a.keys.begin;
  FitStatistics(StatisticsOf<float>(a, head), a.shape.head_dim, held,
                {a.k.Row(0, head, 0), a.k.token_stride}, a.keys.size());
  if (held == 0) return;
  const auto statistics = StatisticsOf<const float>(a, head);
  kernels.pack_tile({.head_dim = a.shape.head_dim,
                     .v_dim = a.shape.v_dim,
                     .k = {statistics.first_keys, statistics.stride},
                     .count = held,
                     .statistics = statistics},
                    TileOf(a, head, 0));
}

}  // namespace

void Append(const Appending& a, Executor& executor, std::string_view target) {
  const CacheShape& shape = a.shape;
  const DTypeKernels& kernels = KernelsFor(target).For(shape.dtype);
  const int64_t values =
      int64_t{a.keys.size()} * shape.kv_heads * (shape.head_dim + shape.v_dim);
  if (a.fits_statistics) {
    Deal(executor, shape.kv_heads, values,
         [&](int64_t head) { Refit(a, static_cast<int>(head), kernels); });
  }
  if (a.keys.size() < kTileKeys) PrefetchSlot(a);
  const int first_tile = a.keys.begin / kTileKeys;
  const int tiles = DivCeil(a.keys.end, kTileKeys) - first_tile;
  Deal(executor, int64_t{tiles} * shape.kv_heads, values, [&](int64_t i) {
    const int head = static_cast<int>(i / tiles);
    const int start = (first_tile + static_cast<int>(i % tiles)) * kTileKeys;
    const KeyRange keys = Intersect(a.keys, {start, start + kTileKeys});
    const int token = keys.begin - a.keys.begin;
    if (a.before_packing && !a.fits_statistics)
      a.before_packing(head, token, keys.size());
    kernels.pack_tile({.head_dim = shape.head_dim,
                       .v_dim = shape.v_dim,
                       .k = {a.k.Row(0, head, token), a.k.token_stride},
                       .v = {a.v.Row(0, head, token), a.v.token_stride},
                       .slot = keys.begin - start,
                       .count = keys.size(),
                       .statistics = StatisticsOf<const float>(a, head)},
                      TileOf(a, head, start));
  });
}

void ClearSlots(DType dtype, const TileLayout& layout, Word* tile, int slot) {
  // Rows that have an entry for each key.
  const auto clear_columns = [slot](auto* row, int rows) {
    for (; rows > 0; --rows, row += kTileKeys) {
      std::fill(row + slot, row + kTileKeys, 0);
    }
  };
  const bool is_f16 = dtype == DType::kF16;
  if (is_f16) {
    clear_columns(reinterpret_cast<uint16_t*>(tile), 2 * layout.k_depth);
  } else {
    clear_columns(tile, layout.k_depth);
  }
  clear_columns(tile + layout.KeyScales(), layout.scale_rows);

  const int kept = slot % layout.pack;  // Of the keys in the slot's row of V.
  for (int panel = 0; panel < layout.v_panels; ++panel) {
    Word* row = tile + layout.ValuePanelOffset(panel) +
                ptrdiff_t{slot / layout.pack} * kPanelWidth;
    if (is_f16) {
      row += kept * kPanelWidth / 2;
    } else if (kept != 0) {
      const Word mask = (Word{1} << (32 / layout.pack * kept)) - 1;
      for (int i = 0; i < kPanelWidth; ++i) *row++ &= mask;
    }
    std::fill(row, tile + layout.ValuePanelOffset(panel + 1), 0);
  }
}

}  // namespace attune::cpu
