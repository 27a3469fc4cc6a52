// The "model" strategy: Bayesian optimisation, with a model for each family.

#ifndef ATTUNE_TUNER_SURROGATE_SEARCHER_H_
#define ATTUNE_TUNER_SURROGATE_SEARCHER_H_

#include <cstdint>
#include <memory>

#include "tuner/search.h"

namespace attune::tuner {

// Proposes one candidate at a time.
std::unique_ptr<Searcher> MakeModelSearcher(const Space& space, uint64_t seed);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SURROGATE_SEARCHER_H_
