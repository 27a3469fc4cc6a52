#include "tuner/checker.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "attune/oracle.h"
#include "tuner/dtypes.h"
#include "tuner/errors.h"
#include "tuner/row_error.h"

namespace attune::tuner {
namespace {

// Enough for the probed key to dominate, and little enough for bf16's bound.
constexpr float kProbeGain = 1.2F;

std::string Describe(const RowCheck& check) {
  const auto [sequence, head, token] = check.row;
  return fmt::format("sequence {}, head {}, token {}{}", sequence, head, token,
                     check.probe_key == RowCheck::kNoProbe
                         ? ""
                         : fmt::format(", probing key {}", check.probe_key));
}

// Sets the queries of a pass's probe rows and redrawn rows while it lives.
class PassQueries {
 public:
  PassQueries(const Problem& problem, const Inputs& inputs, const Pass& pass) {
    const float gain = kProbeGain * inputs.query_gain();
    for (const auto& [row, key, redraw_seed] : pass) {
      if (key == RowCheck::kNoProbe && redraw_seed == 0) continue;
      const std::span<float> query = inputs.Query(row);
      before_.Watch(query);
      if (key == RowCheck::kNoProbe) {
        inputs.Redraw(row, redraw_seed);
      } else {
        const float* k = inputs.tensors().k.Row(
            row.sequence, row.head / problem.GroupSize(), key);
        for (float& value : query) value = gain * *k++;
      }
      during_.Watch(query);
    }
  }
  PassQueries(const PassQueries&) = delete;
  PassQueries& operator=(const PassQueries&) = delete;
  ~PassQueries() { before_.Restore(); }

  bool WereChanged() const { return during_.Restore(); }

 private:
  Guard before_;
  Guard during_;
};

size_t CountFinite(const float* begin, const float* end) {
  return std::count_if(begin, end, [](float x) { return std::isfinite(x); });
}

}  // namespace

Checker::Checker(const Workload& workload, const Inputs& inputs, uint64_t seed,
                 Executor& threads)
    : problem_(workload.ToProblem(DType::kF32)),
      inputs_(inputs),
      threads_(threads),
      chooser_(problem_, seed) {}

Verdict Checker::Check(Trial& trial, DType dtype) {
  const double bound = InfoOf(dtype).error_bound;
  RelativeError random_rows;
  for (const Pass& pass : chooser_.PassesFor(trial)) {
    try {
      RunPass(pass, trial);
    } catch (const KernelError& error) {
      inputs_.guard().Restore(threads_);
      return {std::numeric_limits<double>::infinity(), error.what()};
    }
    for (const RowCheck& check : pass) {
      const auto [sequence, head, token] = check.row;
      const std::vector<double>& want = expected_.at(check);
      const RelativeError error(
          inputs_.tensors().operands.out.Row(sequence, head, token),
          want.data(), want.size());
      if (error.value() > kRowBoundFactor * bound) {
        return {error.value(), fmt::format("an error of {:.2g} at {}",
                                           error.value(), Describe(check))};
      }
      // Probe rows are large, and would drown the others.
      if (check.probe_key == RowCheck::kNoProbe) random_rows.Add(error);
    }
  }
  return VerdictOn(random_rows.value(), bound);
}

Verdict VerdictOn(double error, double bound) {
  if (error <= bound) return {error, ""};
  return {error, fmt::format("an error of {:.2g}, past {:g}", error, bound)};
}

void Checker::RunPass(const Pass& pass, Trial& trial) {
  bool changed = false;
  {
    const PassQueries queries(problem_, inputs_, pass);
    ComputeExpected(pass);
    PoisonOutput();
    trial.Run();
    changed = queries.WereChanged();
  }
  if (inputs_.guard().Restore(threads_) || changed) {
    throw KernelError("it changed its inputs");
  }
  RequireOutputWritten();
}

void Checker::ComputeExpected(const Pass& pass) {
  std::vector<std::pair<RowId, std::vector<double>*>> missing;
  for (const RowCheck& check : pass) {
    const auto [entry, is_new] = expected_.try_emplace(check);
    if (is_new) missing.emplace_back(check.row, &entry->second);
  }
  const Tensors& tensors = inputs_.tensors();
  const int workers = std::min<size_t>(threads_.Workers(), missing.size());
  threads_.ForEach(workers, [&](int worker) {
    for (size_t i = worker; i < missing.size(); i += workers) {
      const auto [row, expected] = missing[i];
      *expected = oracle::Attend(problem_, tensors.operands, tensors.k,
                                 tensors.v, row.sequence, row.head, row.token)
                      .out;
    }
  });
}

// By the workers, so that each first touches the part that it will write.
void Checker::PoisonOutput() {
  const std::span<float> out = inputs_.out();
  const int workers = threads_.Workers();
  threads_.ForEach(workers, [&](int worker) {
    std::fill(out.begin() + out.size() * worker / workers,
              out.begin() + out.size() * (worker + 1) / workers,
              std::numeric_limits<float>::quiet_NaN());
  });
}

void Checker::RequireOutputWritten() const {
  const Tensor<float>& out = inputs_.tensors().operands.out;
  const int padded_len = Longest(problem_, &Sequence::q_len);
  const size_t heads = problem_.heads;
  const size_t count = problem_.sequences.size() * heads;
  const size_t workers = threads_.Workers();
  std::vector<std::string> faults(workers);
  threads_.ForEach(threads_.Workers(), [&](size_t worker) {
    std::string& fault = faults[worker];
    for (size_t i = count * worker / workers;
         i < count * (worker + 1) / workers && fault.empty(); ++i) {
      const size_t b = i / heads;
      const size_t head = i % heads;
      const float* begin = out.Row(b, head, 0);
      const float* end = out.Row(b, head, problem_.sequences[b].q_len);
      if (CountFinite(begin, end) != static_cast<size_t>(end - begin)) {
        fault = fmt::format(
            "an unwritten or infinite output in sequence {}, head {}", b, head);
      } else if (CountFinite(end, out.Row(b, head, padded_len)) != 0) {
        fault = fmt::format("it wrote past sequence {}'s rows", b);
      }
    }
  });
  for (const std::string& fault : faults) {
    if (!fault.empty()) throw KernelError(fault);
  }
}

}  // namespace attune::tuner
