#include "tuner/surrogate/gaussian_process.h"

#include <algorithm>
#include <cmath>

#include "Eigen/Cholesky"
#include "Eigen/Core"

namespace attune::tuner {
namespace {

using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

// As a share of the signal's variance.
constexpr float kNoise = 0.03F;
// Candidates with nothing in common correlate by exp(-kDecay). Fitting a weight
// for each feature did no better, with as few observations as a search has.
constexpr float kDecay = 2;

Eigen::Map<const VectorXf> AsVector(const std::vector<float>& values) {
  return {values.data(), static_cast<Index>(values.size())};
}

MatrixXf Covariance(const FeatureColumns& rows, const FeatureColumns& columns) {
  MatrixXf covariance =
      MatrixXf::Zero(AsVector(rows[0]).size(), AsVector(columns[0]).size());
  for (Index j = 0; j < covariance.cols(); ++j) {
    auto column = covariance.col(j).array();
    for (size_t i = 0; i < rows.size(); ++i) {
      column += (AsVector(rows[i]).array() - columns[i][j]).abs().min(1.0F);
    }
    column = (column * (-kDecay / rows.size())).exp();
  }
  return covariance;
}

}  // namespace

std::vector<Prediction> Predict(const Observations& seen,
                                const FeatureColumns& unseen) {
  MatrixXf prior = Covariance(seen.features, seen.features);
  prior.diagonal().array() += kNoise;
  const Eigen::LLT<MatrixXf> cholesky(prior);
  const VectorXf weights = cholesky.solve(AsVector(seen.values));
  // The signal's most likely variance.
  const float variance = weights.dot(AsVector(seen.values)) / weights.size();

  MatrixXf cross = Covariance(unseen, seen.features);
  const VectorXf means = cross * weights;
  cholesky.matrixU().solveInPlace<Eigen::OnTheRight>(cross);
  const VectorXf explained = cross.rowwise().squaredNorm();
  std::vector<Prediction> predictions(means.size());
  for (Index i = 0; i < means.size(); ++i) {
    constexpr float kLeastShare = 1e-6F;  // Rounding could leave less than 0.
    const float share = std::max(1 - explained[i], kLeastShare);
    predictions[i] = {means[i], std::sqrt(variance * share)};
  }
  return predictions;
}

}  // namespace attune::tuner
