// Runs a search against recorded times, in place of kernels.

#ifndef ATTUNE_TUNER_REPLAY_REPLAY_H_
#define ATTUNE_TUNER_REPLAY_REPLAY_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tuner/space.h"

namespace attune::tuner {

struct Recorded {
  Settings config;
  double cost;  // Infinity if it failed.
};

class Replay {
 public:
  // At least one config must have worked. One that is recorded more than once
  // counts once, at its lowest cost.
  explicit Replay(const std::vector<Recorded>& recording);

  size_t size() const { return space_.size(); }
  double optimum() const;

  // The optimum over the best cost that one search finds: 0 if all failed.
  double Run(std::string_view strategy, size_t evaluations,
             uint64_t seed) const;

 private:
  Space space_;
  std::vector<double> costs_;  // By candidate.
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_REPLAY_REPLAY_H_
