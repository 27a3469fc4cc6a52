#ifndef ATTUNE_TUNER_RESULTS_WRITER_H_
#define ATTUNE_TUNER_RESULTS_WRITER_H_

#include <functional>
#include <string>

#include "tuner/files.h"
#include "tuner/records.h"

namespace attune::tuner {

// Each record reaches the file at once and whole, so a killed sweep loses none,
// and sweeps may share a file.
class ResultsWriter {
 public:
  // Creates the file if need be. Read it first, to know that it holds results.
  ResultsWriter(const Path& path, RunRecord run);
  ResultsWriter(const ResultsWriter&) = delete;
  ResultsWriter& operator=(const ResultsWriter&) = delete;
  ~ResultsWriter();

  void AddRun();
  void AddJob(int job, const Job& description);
  void AddTrial(int job, const TrialRecord& trial);
  void AddWinner(int job, const Winner& winner);

  // Keeps other sweeps from writing meanwhile.
  void WhileLocked(const std::function<void()>& action) const;

 private:
  void Append(std::string line);

  Path path_;
  RunRecord run_;
  int file_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_RESULTS_WRITER_H_
