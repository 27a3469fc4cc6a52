#ifndef ATTUNE_TUNER_LAYER_FIXTURES_H_
#define ATTUNE_TUNER_LAYER_FIXTURES_H_

#include <cstdint>
#include <memory>

#include "tuner/fixture.h"

namespace attune::tuner::layer {

std::unique_ptr<Fixture> MakeProductFixture(const Workload& workload,
                                            uint64_t seed, Backend& backend);
std::unique_ptr<Fixture> MakeLayerFixture(const Workload& workload,
                                          uint64_t seed, Backend& backend);

// The memory that a product's fixture and stage take.
double ProductBytes(const ProductShape& shape, const Machine& machine);

}  // namespace attune::tuner::layer

#endif  // ATTUNE_TUNER_LAYER_FIXTURES_H_
