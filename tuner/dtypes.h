#ifndef ATTUNE_TUNER_DTYPES_H_
#define ATTUNE_TUNER_DTYPES_H_

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "attune/problem.h"
#include "tuner/errors.h"
#include "tuner/text.h"

namespace attune::tuner {

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  const char* enumerator;
  double error_bound;  // On |out - oracle| / |oracle|, for unit-normal inputs.
};

// In the order of DType.
inline constexpr std::array kDTypes = {
    DTypeInfo{DType::kF32, "f32", "kF32", 2e-5},
    DTypeInfo{DType::kBF16, "bf16", "kBF16", 8e-3},
    DTypeInfo{DType::kF16, "f16", "kF16", 2e-3},
    DTypeInfo{DType::kInt8, "int8", "kInt8", 2e-2},
    DTypeInfo{DType::kFP8, "fp8", "kFP8", 6e-2}};

constexpr const DTypeInfo& InfoOf(DType dtype) {
  return kDTypes.at(static_cast<size_t>(dtype));
}

inline std::vector<std::string_view> NamesOf(const std::vector<DType>& dtypes) {
  std::vector<std::string_view> names;
  names.reserve(dtypes.size());
  for (const DType dtype : dtypes) names.push_back(InfoOf(dtype).name);
  return names;
}

inline DType ParseDType(std::string_view name) {
  for (const DTypeInfo& info : kDTypes) {
    if (info.name == Lower(Trim(name))) return info.dtype;
  }
  throw InputError("the KV dtype must be f32, f16, bf16, fp8 or int8, not {:?}",
                   name);
}

// Each of `lists` has names with commas between them. Repeats are dropped.
inline std::vector<DType> ParseDTypeLists(
    const std::vector<std::string>& lists) {
  std::vector<DType> dtypes;
  for (const std::string& list : lists) {
    for (const std::string_view name : Split(list, ',')) {
      const DType dtype = ParseDType(name);
      if (!std::ranges::contains(dtypes, dtype)) dtypes.push_back(dtype);
    }
  }
  return dtypes;
}

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_DTYPES_H_
