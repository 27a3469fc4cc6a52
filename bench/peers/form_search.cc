#include "bench/peers/form_search.h"

#include <algorithm>
#include <array>
#include <exception>
#include <limits>
#include <string_view>

#include "bench/peers/elements.h"
#include "kernels/visibility.h"
#include "tuner/cpu/kv_copies.h"
#include "tuner/dtypes.h"
#include "tuner/fixture.h"
#include "tuner/measure.h"
#include "tuner/stopwatch.h"

namespace attune::bench::peers {
namespace {

constexpr std::array kChunks = {32, 64, 128, 256, 512, 1024};
constexpr int kFirstChunk = 256;

// A form this many times slower than another is beyond the noise.
constexpr double kHopeless = 4;
// A first call has set-up to do, which only a long one drowns.
constexpr double kLongCallSeconds = 0.25;
constexpr std::string_view kTooSlow = "too slow to go on with";

// Whether the queries of each sequence all see the same keys.
bool IsRectangular(const Problem& problem) {
  return std::ranges::all_of(problem.sequences, [&](const Sequence& sequence) {
    const int last = std::max(sequence.q_len - 1, 0);
    const KeyRange top = VisibleKeys(problem, sequence, 0, 0);
    const KeyRange bottom = VisibleKeys(problem, sequence, last, last);
    return top.begin == bottom.begin && top.end == bottom.end;
  });
}

tuner::Workload Simplify(tuner::Workload workload, const Peer& peer,
                         std::vector<std::string>& left_out) {
  const bool fuses_softcap = peer.fuses_unmasked_softcap &&
                             IsRectangular(workload.ToProblem(DType::kF32));
  if (!fuses_softcap && std::exchange(workload.softcap, 0) > 0)
    left_out.emplace_back("the soft cap");
  if (std::exchange(workload.sinks, false)) left_out.emplace_back("sinks");
  if (std::exchange(workload.alibi, false)) left_out.emplace_back("ALiBi");
  return workload;
}

// Whether query i sees just keys 0 to i, which is the peers' implicit mask.
bool IsTriangular(const Problem& problem) {
  return std::ranges::all_of(problem.sequences, [&](const Sequence& sequence) {
    for (int token = 0; token < sequence.q_len; ++token) {
      const KeyRange keys = VisibleKeys(problem, sequence, token, token);
      if (keys.begin != 0 || keys.end != token + 1) return false;
    }
    return true;
  });
}

// Times the two in turn, for longer if they are close and quick.
bool IsFaster(PeerTrial& challenger, PeerTrial& leader) {
  constexpr int kMinRounds = 3;
  constexpr int kMaxRounds = 15;
  constexpr double kSeconds = 0.3;
  constexpr double kClearLoss = 1.5;
  std::vector<double> ratios;
  const tuner::Stopwatch stopwatch;
  for (int round = 0; round < kMinRounds ||
                      (round < kMaxRounds && stopwatch.Seconds() < kSeconds);
       ++round) {
    const double seconds = tuner::Sample(challenger);
    ratios.push_back(seconds / tuner::Sample(leader));
    if (round > 0 && std::ranges::min(ratios) > kClearLoss) break;
  }
  return tuner::Median(ratios) < 1;
}

}  // namespace

FormSearch::FormSearch(const Peer& peer, const tuner::Workload& workload,
                       size_t cold_bytes, Executor& threads)
    : peer_(peer),
      workload_(Simplify(workload, peer, left_out_)),
      problem_(workload_.ToProblem(DType::kF32)),
      cold_bytes_(tuner::cpu::IsTimedCold(problem_) ? cold_bytes : 0),
      threads_(threads),
      inputs_(workload_, tuner::LoneTrial::kSeed, threads),
      checker_(workload_, inputs_, tuner::LoneTrial::kSeed, threads) {}

std::unique_ptr<PeerTrial> FormSearch::MakeTrial(const Form& form) {
  std::weak_ptr<KvRing>& shared = rings_[{form.dtype, form.transposed_keys}];
  std::shared_ptr<KvRing> ring = shared.lock();
  if (!ring) {
    ring = std::make_shared<KvRing>(problem_, inputs_.tensors(), form,
                                    cold_bytes_, threads_);
    shared = ring;
  }
  return std::make_unique<PeerTrial>(
      peer_, form, problem_, inputs_.tensors().operands, std::move(ring));
}

std::vector<Form> FormSearch::Neighbours(const Form& form) const {
  std::vector<Form> forms;
  const auto vary = [&]<class T>(T Form::* field, T value) {
    Form& varied = forms.emplace_back(form);
    varied.*field = value;
    // The implicit mask holds only for whole heads.
    if (varied.fold > 1 || varied.chunk > 0) varied.implicit_causal = false;
  };
  const int q_len = tuner::Longest(problem_, &Sequence::q_len);
  if (q_len > 1 && IsTriangular(problem_)) {
    forms.push_back({.dtype = form.dtype,
                     .implicit_causal = true,
                     .transposed_keys = form.transposed_keys});
  }
  for (int fold = 1; fold <= problem_.GroupSize(); ++fold) {
    if (problem_.GroupSize() % fold == 0) vary(&Form::fold, fold);
  }
  for (const int chunk : kChunks) {
    if (chunk < q_len) vary(&Form::chunk, chunk);
  }
  vary(&Form::chunk, 0);
  if (peer_.takes_transposed_keys)
    vary(&Form::transposed_keys, !form.transposed_keys);
  return forms;
}

double FormSearch::FastestSeconds(DType dtype) const {
  double fastest = std::numeric_limits<double>::infinity();
  for (const Attempt& attempt : attempts_) {
    if (attempt.form.dtype == dtype && attempt.fault.empty())
      fastest = std::min(fastest, attempt.seconds);
  }
  return fastest;
}

void FormSearch::Challenge(const Form& form,
                           std::unique_ptr<PeerTrial>& leader) {
  if (std::ranges::count(attempts_, form, &Attempt::form) > 0) return;
  Attempt attempt{form};
  try {
    std::unique_ptr<PeerTrial> trial = MakeTrial(form);
    attempt.seconds = trial->Time();
    // Every dtype may lose to f32, so no form need be far slower than that.
    if (attempt.seconds >
        std::max(kLongCallSeconds, kHopeless * FastestSeconds(DType::kF32))) {
      attempt.fault = kTooSlow;
    } else {
      attempt.fault = checker_.Check(*trial, form.dtype).fault;
    }
    if (attempt.fault.empty()) {
      attempt.seconds = tuner::Sample(*trial);
      if (!leader || IsFaster(*trial, *leader)) leader = std::move(trial);
    }
  } catch (const std::exception& error) {
    // PyTorch's messages go on with a stack trace.
    const std::string_view message = error.what();
    attempt.fault = message.substr(0, message.find('\n'));
  }
  attempts_.push_back(attempt);
}

std::optional<Form> FormSearch::Descend(DType dtype) {
  const bool chunked = tuner::Longest(problem_, &Sequence::q_len) > kFirstChunk;
  Form centre{.dtype = dtype,
              .fold = problem_.GroupSize(),
              .chunk = chunked ? kFirstChunk : 0};
  std::unique_ptr<PeerTrial> leader;
  Challenge(centre, leader);
  // A dtype that the CPU lacks is emulated, and its forms could take hours.
  if (attempts_.back().fault == kTooSlow) return std::nullopt;
  while (true) {
    for (const Form& form : Neighbours(centre)) Challenge(form, leader);
    if (!leader) return std::nullopt;
    if (leader->form() == centre) return centre;
    centre = leader->form();
  }
}

std::unique_ptr<PeerTrial> FormSearch::Best(DType dtype) {
  std::unique_ptr<PeerTrial> best;
  for (const DType own : kPeerDTypes) {
    if (tuner::InfoOf(own).error_bound > tuner::InfoOf(dtype).error_bound)
      continue;
    if (!winners_.contains(own)) winners_[own] = Descend(own);
    const std::optional<Form>& winner = winners_[own];
    if (!winner) continue;
    std::unique_ptr<PeerTrial> trial = MakeTrial(*winner);
    trial->Time();  // Warms up.
    if (!best || IsFaster(*trial, *best)) best = std::move(trial);
  }
  return best;
}

}  // namespace attune::bench::peers
