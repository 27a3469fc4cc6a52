// The peers' allocator. They allocate in every call, and malloc would hand
// large blocks back to the system, to be faulted in again on the clock. These
// blocks are kept, and lie on huge pages as Attune's workspace does.

#ifndef ATTUNE_BENCH_PEERS_BLOCK_POOL_H_
#define ATTUNE_BENCH_PEERS_BLOCK_POOL_H_

#include <cstddef>

namespace attune::bench::peers {

// Aligned to Buffer::kAlignment. Any thread may call either.
void* TakeBlock(size_t bytes);
void ReturnBlock(void* block);

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_BLOCK_POOL_H_
