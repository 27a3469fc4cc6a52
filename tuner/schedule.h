#ifndef ATTUNE_TUNER_SCHEDULE_H_
#define ATTUNE_TUNER_SCHEDULE_H_

#include <vector>

#include "tuner/stopwatch.h"

namespace attune::tuner {

// Shares a budget among jobs, by the time that each wants. What one leaves over
// goes to the later ones.
class Schedule {
 public:
  // `budget` may be infinite, and counts from the start of `clock`.
  Schedule(std::vector<double> seconds_wanted, double budget, Stopwatch clock);

  // Unless it `is_strict`, the budget grows so that no job pays for another.
  void NextJob(bool is_strict);
  double SecondsLeftForJob() const;

  double FractionDone(double of_job) const;
  double SecondsLeft(double fraction_done) const;

 private:
  std::vector<double> wanted_;
  double total_;
  double budget_;
  Stopwatch clock_;
  double job_start_;
  double done_ = 0;
  size_t job_ = 0;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SCHEDULE_H_
