#include "bench/peers/block_pool.h"

#include <bit>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "bench/peers/elements.h"

namespace attune::bench::peers {
namespace {

struct Block {
  size_t size;  // The buffer may have more.
  Buffer buffer;
};

struct Pool {
  std::mutex mutex;
  std::unordered_map<void*, Block> blocks;
  std::unordered_map<size_t, std::vector<void*>> idle_by_size;
};

Pool& ThePool() {
  // Never destroyed, as the libraries' own statics may hold blocks.
  static Pool& pool = *new Pool;
  return pool;
}

}  // namespace

void* TakeBlock(size_t bytes) {
  // With few sizes, calls of different shapes reuse the same warm block.
  const size_t size = std::bit_ceil(bytes);
  Pool& pool = ThePool();
  const std::scoped_lock lock(pool.mutex);
  std::vector<void*>& idle = pool.idle_by_size[size];
  if (idle.empty()) {
    Buffer buffer = Allocate(size);
    void* block = buffer.data();
    pool.blocks.emplace(block, Block{size, std::move(buffer)});
    return block;
  }
  void* block = idle.back();
  idle.pop_back();
  return block;
}

void ReturnBlock(void* block) {
  if (block == nullptr) return;
  Pool& pool = ThePool();
  const std::scoped_lock lock(pool.mutex);
  pool.idle_by_size[pool.blocks.at(block).size].push_back(block);
}

}  // namespace attune::bench::peers
