#ifndef ATTUNE_BENCH_PEERS_COMPARISON_H_
#define ATTUNE_BENCH_PEERS_COMPARISON_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/peers/form_search.h"
#include "bench/peers/thread_turns.h"
#include "bench/subjects.h"

namespace attune::bench::peers {

struct PeerResult {
  std::optional<Form> form;  // Nothing if no form was right.
  double seconds = 0;
  double ratio = 0;  // The median of its time over Attune's in the same round.
  std::vector<std::string> left_out;
  std::vector<Attempt> attempts;  // Those that no earlier dtype has made.
};

struct Comparison {
  // The smallest of the peers' ratios.
  std::optional<double> BestRatio() const;

  tuner::Job job;
  std::string candidate;
  std::string fault;  // If Attune's kernel was wrong. Nothing is timed then.
  double seconds = 0;
  int rounds = 0;
  std::vector<PeerResult> peers = {};  // One for each peer.
};

// Times subjects in turn with each peer's best form.
class Comparer {
 public:
  // Takes a CPU back end. The arguments must outlive the comparer.
  Comparer(tuner::Backend& backend, std::span<const Peer> peers)
      : backend_(backend), peers_(peers), turns_(backend) {}

  Comparison Compare(const Subject& subject);

 private:
  // Keeps the last searches if they are for this workload.
  void StartSearches(const tuner::Workload& workload);

  tuner::Backend& backend_;
  std::span<const Peer> peers_;
  ThreadTurns turns_;
  std::string searched_workload_;
  std::vector<std::unique_ptr<FormSearch>> searches_;  // By peer.
};

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_COMPARISON_H_
