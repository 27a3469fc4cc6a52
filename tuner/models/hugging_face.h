#ifndef ATTUNE_TUNER_MODELS_HUGGING_FACE_H_
#define ATTUNE_TUNER_MODELS_HUGGING_FACE_H_

#include "tuner/files.h"
#include "tuner/models/model.h"

namespace attune::tuner {

// The text model of a Hugging Face config.json, or of the folder that holds
// one. Throws an InputError for an architecture that is not known.
Model ReadModelConfig(const Path& path);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_MODELS_HUGGING_FACE_H_
