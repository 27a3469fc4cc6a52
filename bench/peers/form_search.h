#ifndef ATTUNE_BENCH_PEERS_FORM_SEARCH_H_
#define ATTUNE_BENCH_PEERS_FORM_SEARCH_H_

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bench/peers/peer_trial.h"
#include "tuner/checker.h"
#include "tuner/inputs.h"

namespace attune::bench::peers {

// What became of a form.
struct Attempt {
  Form form;
  double seconds = 0;  // A rough figure, or zero if it did not run.
  std::string fault = {};
};

// Finds a peer's fastest right form for one workload. Use it in the peers'
// turn.
class FormSearch {
 public:
  // `peer` and `threads` must outlive the search, and the search its trials.
  FormSearch(const Peer& peer, const tuner::Workload& workload,
             size_t cold_bytes, Executor& threads);

  // Over the dtypes that are at least as exact as `dtype`. Null if none is
  // right.
  std::unique_ptr<PeerTrial> Best(DType dtype);

  // The parts of the workload that the peer is spared.
  const std::vector<std::string>& left_out() const { return left_out_; }
  const std::vector<Attempt>& attempts() const { return attempts_; }

 private:
  std::unique_ptr<PeerTrial> MakeTrial(const Form& form);
  // The forms that differ from `form` in one respect.
  std::vector<Form> Neighbours(const Form& form) const;
  // Of the right forms so far. Infinite if there is none.
  double FastestSeconds(DType dtype) const;
  // Makes `form` the leader if it is right and faster.
  void Challenge(const Form& form, std::unique_ptr<PeerTrial>& leader);
  std::optional<Form> Descend(DType dtype);

  const Peer& peer_;
  std::vector<std::string> left_out_;
  tuner::Workload workload_;
  Problem problem_;
  size_t cold_bytes_;
  Executor& threads_;
  tuner::Inputs inputs_;
  tuner::Checker checker_;
  // By dtype and whether keys are transposed. A ring is too large to keep idle.
  std::map<std::pair<DType, bool>, std::weak_ptr<KvRing>> rings_;
  std::map<DType, std::optional<Form>> winners_;
  std::vector<Attempt> attempts_;
};

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_FORM_SEARCH_H_
