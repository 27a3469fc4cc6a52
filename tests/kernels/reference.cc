#include "tests/kernels/reference.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace attune::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

constexpr double kBounds[] = {2e-5, 8e-3, 2e-3, 2e-2};  // By DType.
constexpr double kRowFactor = 4;

// A relative L2 error. Against zeros, only zeros pass; NaN never does.
class Error {
 public:
  void Add(double got, double want) {
    difference_ += (got - want) * (got - want);
    norm_ += want * want;
  }
  double Value() const {
    return difference_ == 0 ? 0 : std::sqrt(difference_ / norm_);
  }
  bool Within(double bound) const { return Value() <= bound; }

 private:
  double difference_ = 0;
  double norm_ = 0;
};

bool StateMatches(SoftmaxState got, const oracle::Row& want, double bound) {
  if (want.sum == 0) {
    return got.max == -kInf && got.sum == 0 && got.LogSumExp() == -kInf;
  }
  // A score's error grows with its size, and is the sum's relative error.
  const double tolerance = bound * std::max(std::abs(want.max), 1.0);
  return std::abs(got.max - want.max) <= tolerance &&
         std::abs(got.sum / want.sum - 1) <= tolerance &&
         std::abs(got.LogSumExp() - want.lse) <= tolerance;
}

}  // namespace

Reference::Reference(const Scenario& scenario)
    : bound_(kBounds[static_cast<int>(scenario.problem.kv_dtype)]),
      indices_(scenario.Rows()) {
  for (const auto [batch, head, token] : indices_) {
    rows_.push_back(oracle::Attend(scenario.problem, scenario.Inputs(),
                                   scenario.k.view(), scenario.v.view(), batch,
                                   head, token));
  }
}

AssertionResult Reference::Accepts(const Result& result) const {
  Error total;
  ptrdiff_t values = 0;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const auto [batch, head, token] = indices_[i];
    const oracle::Row& want = rows_[i];
    const float* got = result.out.Row(batch, head, token);
    Error row;
    for (size_t d = 0; d < want.out.size(); ++d, ++values) {
      row.Add(got[d], want.out[d]);
      total.Add(got[d], want.out[d]);
    }
    const SoftmaxState state = *result.states.Row(batch, head, token);
    if (!row.Within(kRowFactor * bound_) ||
        !StateMatches(state, want, kRowFactor * bound_)) {
      return AssertionFailure()
             << "sequence " << batch << ", head " << head << ", token " << token
             << ": error " << row.Value() << ", max " << state.max << " for "
             << want.max << ", sum " << state.sum << " for " << want.sum;
    }
  }
  if (!total.Within(bound_)) {
    return AssertionFailure() << "error " << total.Value();
  }

  const auto value_written = [](float value) { return !std::isnan(value); };
  const auto state_written = [](SoftmaxState state) {
    return !std::isnan(state.max) || !std::isnan(state.sum);
  };
  if (std::ranges::count_if(result.out.values(), value_written) != values ||
      std::ranges::count_if(result.states.values(), state_written) !=
          std::ssize(rows_)) {
    return AssertionFailure() << "something was written outside the rows";
  }
  return AssertionSuccess();
}

AssertionResult EveryKernelIsRight(const Scenario& scenario) {
  const Reference reference(scenario);
  for (const Config& config : EveryKernel()) {
    AssertionResult verdict = reference.Accepts(scenario.Run(config));
    if (!verdict) {
      return verdict << "\n"
                     << Describe(scenario.spec) << "\n"
                     << Describe(config);
    }
  }
  return AssertionSuccess();
}

}  // namespace attune::test
