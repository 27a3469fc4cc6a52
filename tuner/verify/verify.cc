#include "tuner/verify/verify.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "fmt/ranges.h"
#include "tuner/dtypes.h"
#include "tuner/errors.h"
#include "tuner/guard.h"
#include "tuner/row_error.h"

namespace attune::tuner {
namespace {

constexpr int kRandomCandidates = 8;
constexpr size_t kPositionsShown = 10;
constexpr float kPoison = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::vector<FamilySpace> WithEveryValue(std::vector<FamilySpace> families) {
  for (FamilySpace& family : families) {
    for (Axis& axis : family.axes) {
      axis.values.insert(axis.values.end(), axis.never_fastest.begin(),
                         axis.never_fastest.end());
    }
  }
  return families;
}

std::set<size_t> Spread(const Space& space) {
  std::set<size_t> ids;
  for (const size_t start : space.starts()) {
    ids.insert(start);
    for (const auto& line : space.Lines(start)) {
      ids.insert(line.begin(), line.end());
    }
  }
  std::mt19937_64 random(space.size());
  for (int i = 0; i < kRandomCandidates; ++i) {
    ids.insert(random() % space.size());
  }
  return ids;
}

std::vector<size_t> Position(size_t index, const std::vector<size_t>& shape) {
  std::vector<size_t> position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = index % shape[axis];
  }
  return position;
}

// Describes the elements for which passes(index) is false, if there are any.
template <class Passes>
void Compare(std::string_view name, const std::vector<float>& got,
             const Array& want, const Passes& passes,
             std::vector<std::string>& faults) {
  std::vector<size_t> failed;
  float worst = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (passes(i)) continue;
    failed.push_back(i);
    const float difference = std::abs(got[i] - want.values[i]);
    worst = std::isnan(difference) ? kInfinity : std::max(worst, difference);
  }
  if (failed.empty()) return;
  faults.push_back(
      fmt::format("{} of {} values of {} are wrong, by up to {:.3g}",
                  failed.size(), got.size(), name, worst));
  failed.resize(std::min(failed.size(), kPositionsShown));
  for (const size_t i : failed) {
    faults.push_back(fmt::format("{}{}: got {}, want {}", name,
                                 Position(i, want.shape), got[i],
                                 want.values[i]));
  }
}

// Returns the error over all rows.
double Judge(const Case& expected, DType dtype, const std::vector<float>& out,
             const std::vector<SoftmaxState>& states,
             std::vector<std::string>& faults) {
  const size_t v_dim = expected.workload.v_dim;
  const std::vector<float>& want = expected.out.values;
  const double bound = InfoOf(dtype).error_bound;
  RelativeError total;
  std::vector<double> row_errors;
  for (size_t first = 0; first < out.size(); first += v_dim) {
    const RelativeError row(&out[first], &want[first], v_dim);
    row_errors.push_back(row.value());
    total.Add(row);
  }
  const auto close = [&](double got, double wanted) {
    if (std::isinf(wanted)) return got == wanted;
    return std::abs(got - wanted) <=
           expected.atol + expected.rtol * std::abs(wanted);
  };
  const bool by_element = dtype == DType::kF32;
  const auto out_passes = [&](size_t i) {
    return by_element ? close(out[i], want[i])
                      : row_errors[i / v_dim] <= kRowBoundFactor * bound;
  };
  Compare("out", out, expected.out, out_passes, faults);
  if (!by_element && total.value() > bound) {
    faults.push_back(
        fmt::format("the error is {:.2g}, past {:g}", total.value(), bound));
  }
  if (expected.lse) {
    std::vector<float> lse(states.size());
    std::ranges::transform(states, lse.begin(), &SoftmaxState::LogSumExp);
    const std::vector<float>& want_lse = expected.lse->values;
    const auto lse_passes = [&](size_t i) {
      return by_element ? close(lse[i], want_lse[i])
                        : (lse[i] == -kInfinity) == (want_lse[i] == -kInfinity);
    };
    Compare("lse", lse, *expected.lse, lse_passes, faults);
  }
  return total.value();
}

}  // namespace

CaseReport Verify(const Case& expected, DType dtype, Backend& backend,
                  const Overrides& overrides) {
  const Problem problem = expected.workload.ToProblem(dtype);
  if (problem.cache == CacheKind::kPlain) backend.RequireSweepable(problem);
  const int q_len = problem.sequences.front().q_len;
  std::vector<float> out(expected.out.values.size());
  std::vector<SoftmaxState> states(out.size() / problem.v_dim);
  Tensors tensors = expected.Inputs();
  tensors.operands.out =
      HeadMajor(out.data(), problem.heads, q_len, problem.v_dim);
  tensors.operands.states = HeadMajor(states.data(), problem.heads, q_len, 1);

  const Space space(WithEveryValue(backend.Families(problem)), overrides);
  std::vector<Candidate> candidates;
  for (const size_t id : Spread(space)) candidates.push_back(space[id]);
  const auto stage = backend.Prepare(problem, tensors);
  stage->Anticipate(candidates);
  CaseReport report;
  for (const Candidate& candidate : candidates) {
    std::unique_ptr<Trial> trial;
    const auto run = [&] {
      std::ranges::fill(out, kPoison);
      std::ranges::fill(states, SoftmaxState{kPoison, kPoison});
      trial->Run();
    };
    try {
      trial = stage->MakeTrial(candidate);
      ++report.candidates;
      run();
      report.error = std::max(
          report.error, Judge(expected, dtype, out, states, report.faults));
      Guard first_output;
      first_output.Watch(std::span(out));
      run();
      if (first_output.Restore()) {
        throw KernelError("a second run gave other bits");
      }
    } catch (const Pruned&) {
      continue;
    } catch (const KernelError& error) {
      report.faults.emplace_back(error.what());
    }
    if (!report.ok()) {
      report.faults.insert(report.faults.begin(),
                           "with " + ToString(candidate));
      break;
    }
  }
  if (report.candidates == 0 && report.ok()) {
    report.faults.emplace_back("every candidate was pruned");
  }
  return report;
}

}  // namespace attune::tuner
