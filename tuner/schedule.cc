#include "tuner/schedule.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace attune::tuner {

Schedule::Schedule(std::vector<double> seconds_wanted, double budget,
                   Stopwatch clock)
    : wanted_(std::move(seconds_wanted)),
      total_(std::reduce(wanted_.begin(), wanted_.end())),
      budget_(budget),
      clock_(clock),
      job_start_(clock.Seconds()) {}

void Schedule::NextJob(bool is_strict) {
  done_ += wanted_[job_++];
  job_start_ = clock_.Seconds();
  if (!is_strict) budget_ = std::max(budget_, job_start_ + total_ - done_);
}

double Schedule::SecondsLeftForJob() const {
  const double share = wanted_[job_] / (total_ - done_);
  const double end = job_start_ + (budget_ - job_start_) * share;
  return std::max(end - clock_.Seconds(), 1e-3);
}

double Schedule::FractionDone(double of_job) const {
  return (done_ + of_job * wanted_[job_]) / total_;
}

double Schedule::SecondsLeft(double fraction_done) const {
  const double elapsed = clock_.Seconds();
  const double whole = fraction_done > 0.02 ? elapsed / fraction_done : total_;
  return std::min(whole, budget_) - elapsed;
}

}  // namespace attune::tuner
