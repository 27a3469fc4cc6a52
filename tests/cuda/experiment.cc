#include "tests/cuda/experiment.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "attune/oracle.h"
#include "tuner/row_error.h"

namespace attune::tuner::cuda::test {
namespace {

double BoundOf(DType dtype) {
  if (dtype == DType::kF16) return 2e-3;
  if (dtype == DType::kBF16) return 8e-3;
  return dtype == DType::kInt8 ? 2e-2 : 6e-2;
}

}  // namespace

Experiment::Experiment(Workload chosen, DType kv_dtype, uint64_t seed)
    : workload(std::move(chosen)),
      problem(workload.ToProblem(kv_dtype)),
      arrangement(Arrangement::For(problem)),
      inputs(workload, seed, serial),
      tensors(inputs.tensors()),
      states_(inputs.out().size() / problem.ValueDim()) {
  tensors.operands.states = HeadMajor(states_.data(), problem.heads,
                                      Longest(problem, &Sequence::q_len), 1);
}

std::vector<float>& Experiment::AddBias() {
  const int keys = Longest(problem, &Sequence::kv_len);
  bias_.resize(states_.size() * keys);
  tensors.operands.bias = HeadMajor(bias_.data(), problem.heads,
                                    Longest(problem, &Sequence::q_len), keys);
  return bias_;
}

void Experiment::Run(Emulator& emulator, const Candidate& candidate) {
  CudaStage(problem, tensors, arrangement, emulator.bench())
      .MakeTrial(candidate)
      ->Run();
}

testing::AssertionResult Experiment::MatchesOracle() const {
  const double bound =
      std::max(BoundOf(problem.kv_dtype), BoundOf(arrangement.q_dtype));
  const Operands& operands = tensors.operands;
  RelativeError total;
  for (int b = 0; b < std::ssize(problem.sequences); ++b) {
    for (int row = 0; row < problem.heads * problem.sequences[b].q_len; ++row) {
      const int head = row % problem.heads;
      const int token = row / problem.heads;
      const oracle::Row want = oracle::Attend(problem, operands, tensors.k,
                                              tensors.v, b, head, token);
      const RelativeError error(operands.out.Row(b, head, token),
                                want.out.data(), want.out.size());
      const double lse = operands.states.Row(b, head, token)->LogSumExp();
      const bool lse_agrees =
          lse == want.lse ||
          std::abs(lse - want.lse) < 4 * bound + 1e-6 * std::abs(want.lse);
      if (error.value() > 4 * bound || !lse_agrees) {
        return testing::AssertionFailure()
               << "sequence " << b << ", head " << head << ", token " << token
               << ": an error of " << error.value() << ", and an lse of " << lse
               << " for " << want.lse;
      }
      total.Add(error);
    }
  }
  if (total.value() <= bound) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "an error of " << total.value();
}

std::string Experiment::FaultOf(Emulator& emulator,
                                const Candidate& candidate) {
  try {
    Run(emulator, candidate);
  } catch (const DeviceError& error) {
    return error.what();
  }
  return MatchesOracle().message();
}

Verdict Experiment::Check(Emulator& emulator, const Candidate& candidate) {
  CudaStage stage(problem, inputs.tensors(), arrangement, emulator.bench());
  return Checker(workload, inputs, /*seed=*/1, serial)
      .Check(*stage.MakeTrial(candidate), problem.kv_dtype);
}

bool Experiment::IsRepeatable(Emulator& emulator, const Candidate& candidate) {
  using attune::cuda::model::Landing;
  std::vector<float> first;
  for (const Landing landing :
       {Landing::kMixed, Landing::kEarly, Landing::kLate}) {
    TheMachine().landing = landing;
    Run(emulator, candidate);
    if (first.empty()) first.assign(inputs.out().begin(), inputs.out().end());
    if (!std::ranges::equal(inputs.out(), first)) return false;
  }
  return true;
}

}  // namespace attune::tuner::cuda::test
