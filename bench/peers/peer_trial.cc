#include "bench/peers/peer_trial.h"

#include <algorithm>
#include <utility>

#include "bench/peers/elements.h"
#include "kernels/visibility.h"
#include "tuner/errors.h"
#include "tuner/stopwatch.h"

namespace attune::bench::peers {

PeerTrial::PeerTrial(const Peer& peer, const Form& form, const Problem& problem,
                     const Operands& operands, std::shared_ptr<KvRing> ring)
    : form_(form),
      problem_(problem),
      operands_(operands),
      ring_(std::move(ring)) {
  double mask_bytes = 0;
  for (const KvRing::Batch& batch : ring_->batches()) {
    const Sequence& sequence = problem.sequences[batch.first_sequence];
    const int step = form.chunk > 0 ? form.chunk : sequence.q_len;
    for (int first = 0; first < sequence.q_len; first += step) {
      const int tokens = std::min(step, sequence.q_len - first);
      const KeyRange keys =
          VisibleKeys(problem, sequence, first, first + tokens - 1);
      if (keys.empty()) throw tuner::KernelError("some queries see no key");
      chunks_.push_back({&batch, first, tokens, keys});
      if (NeedsMask(chunks_.back())) {
        mask_bytes +=
            1.0 * form.fold * tokens * keys.size() * ElementBytes(form.dtype);
      }
    }
  }
  if (mask_bytes > kMaxTemporaryBytes)
    throw tuner::KernelError("the masks are too large");
  for (Chunk& chunk : chunks_) Prepare(chunk, peer);
}

KeyRange PeerTrial::KeysSeenBy(const Chunk& chunk, int token) const {
  token += chunk.first_token;
  const KeyRange keys = VisibleKeys(
      problem_, problem_.sequences[chunk.batch->first_sequence], token, token);
  return {keys.begin - chunk.keys.begin, keys.end - chunk.keys.begin};
}

bool PeerTrial::NeedsMask(const Chunk& chunk) const {
  // Neither end of the visible keys falls as the token rises.
  return !form_.implicit_causal &&
         (KeysSeenBy(chunk, 0).end < chunk.keys.size() ||
          KeysSeenBy(chunk, chunk.tokens - 1).begin > 0);
}

Buffer PeerTrial::MakeMask(const Chunk& chunk) const {
  const size_t keys = chunk.keys.size();
  const int rows = form_.fold * chunk.tokens;
  Buffer mask = Allocate(rows * keys * ElementBytes(form_.dtype));
  std::vector<float> values;
  for (int row = 0; row < rows; ++row) {
    const KeyRange seen = KeysSeenBy(chunk, row % chunk.tokens);
    values.assign(keys, kHiddenScore);
    std::fill_n(values.begin() + seen.begin, seen.size(), 0.0F);
    Store(values, form_.dtype, mask.data(), row * keys);
  }
  return mask;
}

template <class Visit>
void PeerTrial::ForEachRow(const Chunk& chunk, const Visit& visit) const {
  // Folding neighbouring heads leaves the rows in this order.
  size_t index = 0;
  for (int b = 0; b < chunk.batch->sequences; ++b) {
    for (int head = 0; head < problem_.heads; ++head) {
      for (int token = 0; token < chunk.tokens; ++token) {
        visit(tuner::RowId{chunk.batch->first_sequence + b, head,
                           chunk.first_token + token},
              index++);
      }
    }
  }
}

void PeerTrial::StoreQueries(const Chunk& chunk) const {
  const size_t dim = problem_.head_dim;
  ForEachRow(chunk, [&](tuner::RowId row, size_t index) {
    Store({operands_.q.Row(row.sequence, row.head, row.token), dim},
          form_.dtype, chunk.queries.data(), index * dim);
  });
}

void PeerTrial::Prepare(Chunk& chunk, const Peer& peer) {
  const Layout q =
      Layout::Dense({chunk.batch->sequences, problem_.heads / form_.fold,
                     int64_t{form_.fold} * chunk.tokens, problem_.head_dim});
  chunk.queries = Allocate(q.elements() * ElementBytes(form_.dtype));
  if (NeedsMask(chunk)) chunk.mask = MakeMask(chunk);
  const auto cut = [&](Layout layout) {
    layout.sizes[2] = chunk.keys.size();
    return layout;
  };
  chunk.call = peer.make_call({.dtype = form_.dtype,
                               .q = q,
                               .k = cut(chunk.batch->k.layout),
                               .v = cut(chunk.batch->v.layout),
                               .q_data = chunk.queries.data(),
                               .mask_data = chunk.mask.data(),
                               .causal = form_.implicit_causal,
                               .scale = problem_.Scale(),
                               .softcap = problem_.softcap});
}

tuner::Edges PeerTrial::EdgesOf(int sequence) const {
  if (form_.chunk == 0 || form_.chunk >= problem_.sequences[sequence].q_len)
    return {};
  return {.rows = {{sequence, problem_.heads - 1, form_.chunk - 1},
                   {sequence, 0, form_.chunk}},
          .keys = {}};
}

void PeerTrial::Run() {
  queries_stale_ = true;
  Time();
  const size_t dim = problem_.ValueDim();
  for (const Chunk& chunk : chunks_) {
    const std::byte* output = chunk.call->Output();
    ForEachRow(chunk, [&](tuner::RowId row, size_t index) {
      Load({operands_.out.Row(row.sequence, row.head, row.token), dim},
           form_.dtype, output, index * dim);
    });
  }
  // The checker puts back the queries that it replaced for this call.
  queries_stale_ = true;
}

double PeerTrial::Time() {
  if (std::exchange(queries_stale_, false)) {
    for (const Chunk& chunk : chunks_) StoreQueries(chunk);
  }
  std::byte* copy = ring_->Next();
  for (const Chunk& chunk : chunks_) {
    const auto first_key = [&](const KvRing::Array& array) {
      const int skipped = chunk.keys.begin - chunk.batch->keys.begin;
      return copy + (array.first + skipped * array.layout.strides[2]) *
                        ElementBytes(form_.dtype);
    };
    chunk.call->Bind(first_key(chunk.batch->k), first_key(chunk.batch->v));
  }
  const tuner::Stopwatch stopwatch;
  for (const Chunk& chunk : chunks_) chunk.call->Run();
  return stopwatch.Seconds();
}

}  // namespace attune::bench::peers
