#ifndef ATTUNE_TUNER_CPU_LAYER_KV_H_
#define ATTUNE_TUNER_CPU_LAYER_KV_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tuner/cpu/family.h"

namespace attune::tuner::cpu {

struct KvSource {
  Problem problem;
  Tensor<const float> k;
  Tensor<const float> v;
  std::vector<int> skipped = {};  // By sequence: the rows before its key 0.
};

// One layer's keys and values, as an engine with the problem's kind of cache
// holds them. The methods may throw a KernelError.
class LayerKv {
 public:
  static size_t Bytes(const Problem& problem);
  // Holds all but the new tokens, whose memory it has touched too. `source`
  // must outlive it.
  static std::unique_ptr<LayerKv> Make(const KvSource& source,
                                       std::span<std::byte> memory,
                                       Executor& threads);

  virtual ~LayerKv() = default;

  virtual void AppendNew(Executor& threads, std::string_view target) = 0;
  virtual void DropNew() = 0;
  // Null for plain arrays.
  virtual KvCache* cache() { return nullptr; }
  virtual Status Attend(const Kernel& kernel, const Operands& operands,
                        Executor& threads, Buffer& workspace) const = 0;
};

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_LAYER_KV_H_
