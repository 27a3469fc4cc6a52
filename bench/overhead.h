#ifndef ATTUNE_BENCH_OVERHEAD_H_
#define ATTUNE_BENCH_OVERHEAD_H_

namespace attune::bench {

// Registers each entry point of the libraries, on a problem so small that all
// of the time is overhead.
void AddOverheads();

}  // namespace attune::bench

#endif  // ATTUNE_BENCH_OVERHEAD_H_
