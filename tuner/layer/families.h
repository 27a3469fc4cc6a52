// The axes of the products, and of the layer that is made of them.

#ifndef ATTUNE_TUNER_LAYER_FAMILIES_H_
#define ATTUNE_TUNER_LAYER_FAMILIES_H_

#include <span>

#include "attune/layer.h"
#include "tuner/records.h"

namespace attune::tuner::layer {

// Named like the job's op. Throws an InputError for a dtype that has no kernel.
FamilySpace ProductSpace(const Job& job, int workers);
ProductConfig ToProductConfig(const Settings& settings);

// Has its parts' axes as "qkv.block_n" and so on, each with its default alone.
FamilySpace LayerSpace(const Job& job, int workers);
LayerConfig ToLayerConfig(const Settings& settings);

// Those of a sweep's overrides that concern this part of a layer. An axis that
// no part has is left to the attention, which refuses it.
Overrides OverridesForPart(const Job& part, Overrides overrides,
                           const Backend& backend);

// Narrows a layer's space to the winners of its parts, where they have one.
Overrides WinnersOfParts(const Job& layer, std::span<const Winner> winners);

}  // namespace attune::tuner::layer

#endif  // ATTUNE_TUNER_LAYER_FAMILIES_H_
