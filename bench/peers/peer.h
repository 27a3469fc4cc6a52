// What the comparison needs from another library.

#ifndef ATTUNE_BENCH_PEERS_PEER_H_
#define ATTUNE_BENCH_PEERS_PEER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>

#include "attune/enums.h"

namespace attune::bench::peers {

inline constexpr float kHiddenScore = -std::numeric_limits<float>::infinity();

// Forms that need a larger mask or array of scores are not tried.
inline constexpr double kMaxTemporaryBytes = 2e9;

// Of a [batch, heads, rows, columns] array. Strides count elements.
struct Layout {
  using Extents = std::array<int64_t, 4>;

  static Layout Dense(const Extents& sizes) {
    return {sizes,
            {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1}};
  }

  int64_t elements() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }

  Extents sizes;
  Extents strides;
};

// One call of a peer's attention. The arrays all hold `dtype`.
struct CallSpec {
  Layout OutputLayout() const {
    return Layout::Dense({q.sizes[0], q.sizes[1], q.sizes[2], v.sizes[3]});
  }
  Layout MaskLayout() const {
    return Layout::Dense({1, 1, q.sizes[2], k.sizes[2]});
  }

  DType dtype;
  Layout q;
  Layout k;
  Layout v;
  std::byte* q_data;
  std::byte* mask_data;  // Added to the scores, unless it is null.
  bool causal;           // Row i sees keys 0 to i.
  float scale;
  float softcap;
};

// Any step may throw, if the library cannot do what is asked.
class Call {
 public:
  virtual ~Call() = default;

  virtual void Bind(std::byte* k, std::byte* v) = 0;
  // The only step that is timed.
  virtual void Run() = 0;
  // In the spec's OutputLayout, until the next Bind.
  virtual const std::byte* Output() = 0;
};

struct Peer {
  std::string name;
  std::string version;
  bool fuses_unmasked_softcap;
  bool takes_transposed_keys;
  std::unique_ptr<Call> (*make_call)(const CallSpec& spec);
};

Peer OneDnn();
Peer PyTorch(int threads);

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_PEER_H_
