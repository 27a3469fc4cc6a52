// Cuts a layer's new tokens into pieces that the cache can take at once. Only a
// ring needs more than one.

#ifndef ATTUNE_KERNELS_LAYER_PIECES_H_
#define ATTUNE_KERNELS_LAYER_PIECES_H_

#include <algorithm>
#include <cstddef>
#include <span>

#include "attune/kv_cache.h"
#include "attune/problem.h"

namespace attune::cpu {

// Whether no query of the sequence sees a later key.
inline bool CanBeCut(const Problem& problem, const Sequence& sequence) {
  return problem.cache == CacheKind::kRing && problem.mask == Mask::kCausal &&
         sequence.prefix <= sequence.kv_len - sequence.q_len + 1;
}

class Pieces {
 public:
  // The pointers are memory for an entry for each of the problem's sequences.
  Pieces(const Problem& whole, const CacheShape& cache, Sequence* sequences,
         int* first_tokens)
      : whole_(whole),
        cache_(cache),
        sequences_(sequences, whole.sequences.size()),
        first_tokens_(first_tokens),
        piece_(whole) {
    piece_.sequences = sequences_;
    int tokens = 0;
    for (size_t b = 0; const Sequence& sequence : whole.sequences) {
      sequences_[b] = {.kv_len = sequence.kv_len - sequence.q_len};
      first_tokens_[b++] = tokens;
      tokens += sequence.q_len;
    }
  }

  // Moves to the first or next piece, if there is one.
  bool Next() {
    bool has_tokens = false;
    for (size_t b = 0; const Sequence& whole : whole_.sequences) {
      Sequence& piece = sequences_[b];
      first_tokens_[b++] += piece.q_len;
      piece.q_len = whole.q_len == 0 ? 0 : whole.kv_len - piece.kv_len;
      if (CanBeCut(whole_, whole)) {
        const int needed = std::min(piece.kv_len, cache_.window - 1);
        piece.q_len = std::min(piece.q_len, cache_.capacity - needed);
      }
      piece.kv_len += piece.q_len;
      piece.prefix = whole.prefix;
      has_tokens |= piece.q_len != 0;
    }
    return has_tokens;
  }

  const Problem& problem() const { return piece_; }
  // Where each sequence's part of the piece starts among all the new tokens.
  const int* first_tokens() const { return first_tokens_; }

 private:
  const Problem& whole_;
  const CacheShape& cache_;
  std::span<Sequence> sequences_;
  int* first_tokens_;
  Problem piece_;
};

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_LAYER_PIECES_H_
