#include "bench/peers/comparison.h"

#include <algorithm>
#include <utility>

#include "bench/checked_trial.h"
#include "tuner/cpu/backend.h"
#include "tuner/measure.h"
#include "tuner/stopwatch.h"
#include "tuner/workload_spec.h"

namespace attune::bench::peers {
namespace {

struct Rival {
  Side side;
  tuner::Trial* trial;  // Null if it has no right form.
  std::vector<double> samples = {};
};

void SampleInTurn(std::span<Rival> rivals, ThreadTurns& turns) {
  constexpr size_t kMinRounds = 9;
  constexpr size_t kMaxRounds = 99;
  constexpr double kSeconds = 2;
  const tuner::Stopwatch stopwatch;
  for (size_t round = 0; round < kMinRounds ||
                         (round < kMaxRounds && stopwatch.Seconds() < kSeconds);
       ++round) {
    for (size_t i = 0; i < rivals.size(); ++i) {
      // Every other round runs backwards, so that no place is always one
      // rival's.
      Rival& rival = rivals[round % 2 == 0 ? i : rivals.size() - 1 - i];
      if (!rival.trial) continue;
      turns.GiveTo(rival.side);
      rival.samples.push_back(tuner::Sample(*rival.trial));
    }
  }
}

}  // namespace

std::optional<double> Comparison::BestRatio() const {
  std::optional<double> best;
  for (const PeerResult& peer : peers) {
    if (peer.form) best = std::min(best.value_or(peer.ratio), peer.ratio);
  }
  return best;
}

void Comparer::StartSearches(const tuner::Workload& workload) {
  const std::string spec = tuner::FormatWorkload(workload);
  if (std::exchange(searched_workload_, spec) == spec) return;
  searches_.clear();
  const size_t cold_bytes =
      tuner::cpu::ColdBytes(backend_.Describe().last_level_cache_bytes);
  for (const Peer& peer : peers_) {
    searches_.push_back(std::make_unique<FormSearch>(peer, workload, cold_bytes,
                                                     turns_.peer_threads()));
  }
}

Comparison Comparer::Compare(const Subject& subject) {
  turns_.GiveTo(Side::kAttune);
  const CheckedTrial attune(subject, backend_);
  Comparison result{subject.job, attune.Label(), attune.verdict.fault};
  result.peers.resize(peers_.size());
  if (!attune.verdict.ok()) return result;
  attune.trial->Time();  // Warms up.

  turns_.GiveTo(Side::kPeers);
  StartSearches(subject.job.workload);
  std::vector<std::unique_ptr<PeerTrial>> trials;
  std::vector<Rival> rivals = {{Side::kAttune, attune.trial}};
  for (size_t i = 0; i < peers_.size(); ++i) {
    FormSearch& search = *searches_[i];
    const auto earlier = std::ssize(search.attempts());
    trials.push_back(search.Best(subject.job.dtype));
    rivals.push_back({Side::kPeers, trials.back().get()});
    result.peers[i].left_out = search.left_out();
    result.peers[i].attempts.assign(search.attempts().begin() + earlier,
                                    search.attempts().end());
  }

  SampleInTurn(rivals, turns_);
  result.seconds = tuner::Median(rivals[0].samples);
  result.rounds = std::ssize(rivals[0].samples);
  for (size_t i = 0; i < peers_.size(); ++i) {
    if (!trials[i]) continue;
    const std::vector<double>& samples = rivals[i + 1].samples;
    result.peers[i].form = trials[i]->form();
    result.peers[i].seconds = tuner::Median(samples);
    result.peers[i].ratio = tuner::MedianRatio(samples, rivals[0].samples);
  }
  return result;
}

}  // namespace attune::bench::peers
