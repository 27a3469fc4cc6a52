// Includes nothing, because NVRTC has no standard library.

#ifndef ATTUNE_ENUMS_H_
#define ATTUNE_ENUMS_H_

namespace attune {

// Exported headers hold these numbers, so they never change. kFP8 is e4m3.
enum class DType { kF32 = 0, kBF16 = 1, kF16 = 2, kInt8 = 3, kFP8 = 4 };
enum class Mask { kCausal = 0, kNone = 1 };
// kPlain is no cache of Attune's, but the caller's own arrays.
enum class CacheKind { kContiguous = 0, kRing = 1, kPaged = 2, kPlain = 3 };

constexpr int BytesPerValue(DType dtype) {
  if (dtype == DType::kF32) return 4;
  return dtype == DType::kBF16 || dtype == DType::kF16 ? 2 : 1;
}

}  // namespace attune

#endif  // ATTUNE_ENUMS_H_
