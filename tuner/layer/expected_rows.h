#ifndef ATTUNE_TUNER_LAYER_EXPECTED_ROWS_H_
#define ATTUNE_TUNER_LAYER_EXPECTED_ROWS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "attune/matrix.h"
#include "tuner/checker.h"

namespace attune::tuner::layer {

// The first and last few of `count` things, and some in between, in order.
std::vector<int> SampleOf(int count, int wanted, uint64_t seed);

// What the oracle gives for parts of an output that has a row for each token.
class ExpectedRows {
 public:
  // A few values can cancel to nearly zero, where any rounding is a large
  // relative error. Then each counts as having at least the `typical` size.
  void Add(int token, std::vector<int> columns, std::vector<double> values,
           double typical);

  // Runs the trial, which writes the dense `out`.
  Verdict Check(Trial& trial, Matrix<float> out, double bound) const;

 private:
  struct Row {
    int token;
    std::vector<int> columns;
    std::vector<double> values;
    double least_norm;
  };
  std::vector<Row> rows_;
};

}  // namespace attune::tuner::layer

#endif  // ATTUNE_TUNER_LAYER_EXPECTED_ROWS_H_
