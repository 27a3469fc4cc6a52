#include "kernels/cpu/plan.h"

#include <algorithm>
#include <cmath>

namespace attune::cpu {
namespace {

// A shorter split costs more to merge than it saves.
constexpr int kMinTilesPerSplit = 2;
// A cut this near a block's end, in pieces, is not worth a split either.
constexpr double kSlack = 1.0 / 32;

// Reading a key from memory takes about as long as multiplying it by this many
// rows, and starting and finishing a row as long as this many keys.
constexpr int kRowsPerKeyRead = 4;
constexpr int kKeysPerRowStart = 16;

double Work(const Problem& problem, const Task& task) {
  const auto keys_of = [&](int row) {
    const int token = (task.first_row + row) / problem.GroupSize();
    return VisibleKeys(problem, problem.sequences[task.sequence], token, token)
        .size();
  };
  return std::max(task.rows, kRowsPerKeyRead) *
         ((keys_of(0) + keys_of(task.rows - 1)) / 2.0 + kKeysPerRowStart);
}

// Calls visit(key) for each cut through a block. The cuts lie at the whole
// numbers, and the block from `start` to `end`.
template <class Visit>
void ForEachCut(KeyRange keys, double start, double end, const Visit& visit) {
  const int tiles = DivCeil(keys.size(), kTileKeys);
  int last = 0;
  for (int cut = static_cast<int>(start + kSlack) + 1; cut < end - kSlack;
       ++cut) {
    const int tile =
        static_cast<int>(std::lround(tiles * (cut - start) / (end - start)));
    if (std::min(tile - last, tiles - tile) < kMinTilesPerSplit) continue;
    visit(keys.begin + tile * kTileKeys);
    last = tile;
  }
}

}  // namespace

int MostRows(const Problem& problem) {
  int q_len = 0;
  for (const Sequence& sequence : problem.sequences) {
    q_len = std::max(q_len, sequence.q_len);
  }
  return q_len * problem.GroupSize();
}

Task WholeTask(const Problem& problem, int sequence, int kv_head, int first_row,
               int rows) {
  const int group = problem.GroupSize();
  KeyRange keys =
      VisibleKeys(problem, problem.sequences[sequence], first_row / group,
                  (first_row + rows - 1) / group);
  keys = keys.empty() ? KeyRange()
                      : KeyRange{RoundDown(keys.begin, kTileKeys), keys.end};
  return {sequence, kv_head, first_row, rows, keys};
}

// Those of the first KV head. They are even, so that none is left too few rows.
template <class Visit>
void Plan::ForEachRowBlock(int sequence, const Visit& visit) const {
  const int rows = problem_.sequences[sequence].q_len * problem_.GroupSize();
  if (rows == 0) return;
  const int block_m = std::min(
      RoundUp(DivCeil(rows, DivCeil(rows, config_.block_m)), config_.vtile),
      config_.block_m);
  for (int first = RoundDown(rows - 1, block_m); first >= 0; first -= block_m) {
    visit(WholeTask(problem_, sequence, /*kv_head=*/0, first,
                    std::min(block_m, rows - first)));
  }
}

template <class Visit>
void Plan::ForEachTask(const Visit& visit) const {
  const int pieces = config_.target_parallelism;
  const double pieces_per_work = pieces / total_work_;
  double start = 0;
  int slot = 0;
  const auto split = [&](Task task) {
    const KeyRange keys = task.keys;
    const double size = Work(problem_, task) * pieces_per_work;
    ForEachCut(keys, start, start + size, [&](int /*key*/) { ++task.splits; });
    task.first_slot = slot;
    const auto end_at = [&](int key) {
      task.keys.end = key;
      const double middle = (task.keys.begin + key) / 2.0 - keys.begin;
      task.place = static_cast<float>(
          (start + size * (keys.empty() ? 0.5 : middle / keys.size())) /
          pieces);
      visit(task);
      task.keys.begin = key;
      ++task.split;
    };
    if (task.splits > 1) {
      ForEachCut(keys, start, start + size, end_at);
      slot += task.splits;
    }
    end_at(keys.end);
    start += size;
  };
  for (int b = 0; b < std::ssize(problem_.sequences); ++b) {
    for (int kv_head = 0; kv_head < problem_.kv_heads; ++kv_head) {
      ForEachRowBlock(b, [&](Task task) {
        task.kv_head = kv_head;
        split(task);
      });
    }
  }
}

Plan::Plan(const Problem& problem, const Config& config)
    : problem_(problem), config_(config) {
  for (int b = 0; b < std::ssize(problem.sequences); ++b) {
    ForEachRowBlock(b, [&](const Task& task) {
      total_work_ += Work(problem, task) * problem.kv_heads;
    });
  }
  if (total_work_ == 0) return;
  ForEachTask([&](const Task& task) {
    ++tasks_;
    slots_ += task.splits > 1 ? 1 : 0;
  });
}

void Plan::Write(Task* tasks) const {
  if (tasks_ != 0) ForEachTask([&](const Task& task) { *tasks++ = task; });
}

size_t FirstTaskOf(std::span<const Task> tasks, int worker, int workers) {
  const float place = static_cast<float>(worker) / static_cast<float>(workers);
  return std::ranges::lower_bound(tasks, place, {}, &Task::place) -
         tasks.begin();
}

}  // namespace attune::cpu
