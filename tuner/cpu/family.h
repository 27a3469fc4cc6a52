// A CPU kernel with its axes. A new one is a file like flash_family.cc and an
// entry in BuiltInFamilies.

#ifndef ATTUNE_TUNER_CPU_FAMILY_H_
#define ATTUNE_TUNER_CPU_FAMILY_H_

#include <functional>
#include <string>
#include <vector>

#include "attune/attention.h"
#include "tuner/backend.h"

namespace attune::tuner::cpu {

template <class Kv>
using AttendOver = std::function<Status(
    const Problem&, const Operands&, const Kv&, Executor&, Buffer& workspace)>;

// A family with a value for each axis. It needs the attend function for each
// kind of cache that the family accepts.
struct Kernel {
  std::string target = {};  // For KvCache::Append.
  AttendOver<KvCache> attend = {};
  // Optional: where it cuts the work, so that the checks probe there.
  std::function<Edges(const Problem&, int sequence)> edges = {};
  AttendOver<PlainKv> attend_plain = {};
};

struct Family {
  std::string name;
  // Leaves FamilySpace::family empty.
  std::function<FamilySpace(const Problem&, int workers)> space;
  std::function<Kernel(const Settings&)> bind;
  std::function<bool(const Problem&)> accepts = [](const Problem& problem) {
    return problem.cache != CacheKind::kPlain;
  };
};

Family FlashFamily();
Family ThreePassFamily();

inline std::vector<Family> BuiltInFamilies() {
  return {FlashFamily(), ThreePassFamily()};
}

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_FAMILY_H_
