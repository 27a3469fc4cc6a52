#include "bench/runner.h"

namespace attune::bench {

void Runner::Run(const Subject& subject, benchmark::State& state) {
  if (!setup_ || &setup_->subject != &subject) {
    setup_.reset();  // So that two never take memory at once.
    setup_ = std::make_unique<CheckedTrial>(subject, backend_);
  }
  if (!setup_->verdict.ok()) {
    found_fault_ = true;
    state.SkipWithError(setup_->verdict.fault);
    return;
  }
  setup_->trial->Time();  // Warms up.
  while (state.KeepRunning()) state.SetIterationTime(setup_->trial->Time());

  const tuner::Work work = tuner::WorkOf(subject.job);
  constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["FLOP/s"] = {work.flops, kRate};
  state.counters["byte/s"] = {work.bytes, kRate};
  state.SetLabel(setup_->Label());
}

}  // namespace attune::bench
