#include "attune/rotation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/layer/target_ops.h"
#include "kernels/validate_settings.h"

namespace attune {
namespace {

Status Apply(cpu::PairKernel kernel, const Frequencies& frequencies,
             int position, Matrix<float> rows) {
  if (!InRange(position, 0, kMaxTokens)) {
    return Status::Error("the position must be from 0 to 16777216");
  }
  if (rows.columns < 2 * frequencies.pairs()) {
    return Status::Error("the rows are shorter than the frequencies' dim");
  }
  if (!rows.data && rows.rows > 0)
    return Status::Error("the rows must not be null");
  kernel(frequencies, position, {&rows, 1});
  return {};
}

}  // namespace

Status Frequencies::InitForRope(const RopeSettings& settings) {
  const auto is_usable = [](double value) {
    return value >= 1e-3 && value <= 1e12;
  };
  if (!is_usable(settings.base) || !is_usable(settings.scaling)) {
    return Status::Error("RoPE's base and scaling must be from 0.001 to 1e12");
  }
  if (settings.dim < 0) return Status::Error("dim must not be negative");
  const int pairs = settings.dim / 2;
  return Init(pairs, 1 / settings.scaling, 1 / settings.base, pairs);
}

Status Frequencies::InitForEmbedding(int dim) {
  if (dim < 0) return Status::Error("dim must not be negative");
  return Init(dim / 2, 1, 1e-4, std::max(dim / 2 - 1, 1));
}

Status Frequencies::Init(int pairs, double first, double last_ratio,
                         int intervals) {
  const Status status =
      memory_.Reserve(pairs * (sizeof(uint32_t) + sizeof(float)));
  if (!status.ok()) return status;
  pairs_ = pairs;
  auto* const steps = reinterpret_cast<uint32_t*>(memory_.data());
  auto* const remainders = reinterpret_cast<float*>(steps + pairs);
  for (int i = 0; i < pairs; ++i) {
    const double radians = first * std::pow(last_ratio, 1.0 * i / intervals);
    const double units =
        std::fmod(radians / (2 * std::numbers::pi), 1) * 0x1p32;
    steps[i] = static_cast<uint32_t>(units);
    remainders[i] = static_cast<float>(units - steps[i]);
  }
  return {};
}

Status Rope(const Frequencies& frequencies, int position, Matrix<float> heads,
            std::string_view target) {
  return Apply(cpu::OpsFor(target).rope, frequencies, position, heads);
}

Status AddPositionEmbedding(const Frequencies& frequencies, int position,
                            Matrix<float> rows, std::string_view target) {
  return Apply(cpu::OpsFor(target).embed, frequencies, position, rows);
}

}  // namespace attune
