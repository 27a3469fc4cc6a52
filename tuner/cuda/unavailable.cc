#include "tuner/cuda/backend.h"
#include "tuner/errors.h"

namespace attune::tuner::cuda {
namespace {

[[noreturn]] void Refuse() {
  throw InputError(
      "--backend cuda is not in this build: CMake found no CUDA toolkit 13");
}

}  // namespace

std::unique_ptr<Backend> MakeBackend(int /*device*/, int /*threads*/,
                                     const std::vector<Family>& /*families*/) {
  Refuse();
}

std::unique_ptr<Backend> MakeOfflineBackend(
    const std::string& /*architecture*/, int /*threads*/,
    const std::vector<Family>& /*families*/) {
  Refuse();
}

std::vector<Family> BuiltInFamilies() { return {}; }

std::string CompilerVersion() { Refuse(); }

std::vector<std::string> GpuNames() { return {}; }

}  // namespace attune::tuner::cuda
