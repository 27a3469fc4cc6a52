#ifndef ATTUNE_BENCH_PEERS_PEER_TRIAL_H_
#define ATTUNE_BENCH_PEERS_PEER_TRIAL_H_

#include <memory>
#include <vector>

#include "bench/peers/kv_ring.h"
#include "bench/peers/peer.h"
#include "tuner/backend.h"

namespace attune::bench::peers {

// A peer in one form, for the tuner to check and time as it does a kernel. Only
// the peer's calls are timed: queries and masks are ready beforehand, and the
// outputs stay as the peer leaves them.
class PeerTrial final : public tuner::Trial {
 public:
  // Throws if the form does not suit the problem or the peer. What `problem`
  // and `operands` point to must outlive the trial.
  PeerTrial(const Peer& peer, const Form& form, const Problem& problem,
            const Operands& operands, std::shared_ptr<KvRing> ring);

  const Form& form() const { return form_; }

  tuner::Edges EdgesOf(int sequence) const override;
  void Run() override;
  double Time() override;

 private:
  // Some tokens of a batch, which take one call.
  struct Chunk {
    const KvRing::Batch* batch;
    int first_token;
    int tokens;
    KeyRange keys = {};
    Buffer queries = {};
    Buffer mask = {};
    std::unique_ptr<Call> call = {};
  };

  void Prepare(Chunk& chunk, const Peer& peer);
  // Counted from the chunk's first token and first key.
  KeyRange KeysSeenBy(const Chunk& chunk, int token) const;
  bool NeedsMask(const Chunk& chunk) const;
  Buffer MakeMask(const Chunk& chunk) const;
  // Calls visit(row, its index among the chunk's rows).
  template <class Visit>
  void ForEachRow(const Chunk& chunk, const Visit& visit) const;
  void StoreQueries(const Chunk& chunk) const;

  Form form_;
  Problem problem_;
  Operands operands_;
  std::shared_ptr<KvRing> ring_;
  std::vector<Chunk> chunks_;
  bool queries_stale_ = true;
};

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_PEER_TRIAL_H_
