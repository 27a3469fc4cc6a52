// attune_precompile ARCHITECTURE FOLDER [CASE_FOLDER...]
//
// Fills FOLDER with the tile family's cubins, for a machine whose toolkit is
// too old to compile them: every candidate for the suites' prefill in bf16, and
// the default for each case in bf16 and f16.

#include <algorithm>
#include <cstdio>
#include <set>
#include <span>
#include <thread>

#include "attune/thread_pool.h"
#include "tuner/cli/report_errors.h"
#include "tuner/cuda/compile_cache.h"
#include "tuner/cuda/device_data.h"
#include "tuner/cuda/tile/compiler.h"
#include "tuner/cuda/tile/family.h"
#include "tuner/families.h"
#include "tuner/presets.h"
#include "tuner/verify/case.h"

namespace attune::tuner::cuda {
namespace {

class SourceList {
 public:
  explicit SourceList(Architecture architecture)
      : architecture_(std::move(architecture)) {}

  void AddSuite(std::string_view name) {
    for (const Workload& workload : SuiteWorkloads(name, "cuda")) {
      if (workload.op != Op::kAttention) continue;
      const Problem problem = workload.ToProblem(DType::kBF16);
      if (Longest(problem, &Sequence::q_len) == 1) continue;
      for (const Kernel& kernel : KernelsFor(problem)) {
        sources_.insert(kernel.entry_points.front().source);
      }
    }
  }

  void AddCase(const Case& shown) {
    for (const DType dtype : {DType::kBF16, DType::kF16}) {
      const auto kernels = KernelsFor(shown.workload.ToProblem(dtype));
      if (kernels.empty()) continue;
      // A space looks for the plain form, whichever the call will take.
      sources_.insert(kernels.front().entry_points.front().source);
      if (shown.alibi || shown.bias) {
        sources_.insert(kernels.front().biased_source);
      }
    }
  }

  std::vector<std::string> sources() const {
    return {sources_.begin(), sources_.end()};
  }

 private:
  // The default comes first.
  std::vector<Kernel> KernelsFor(const Problem& problem) const {
    const auto device = ToDevice(problem, Arrangement::For(problem));
    if (!Validate(device).ok() || !family_.accepts(device)) return {};
    const Space space(SpacesOf<Family>({family_}, device, architecture_), {});
    std::vector<Kernel> kernels;
    kernels.reserve(space.size());
    for (size_t id = 0; id < space.size(); ++id) {
      kernels.push_back(family_.bind(device, space[id].config));
    }
    return kernels;
  }

  Architecture architecture_;
  Family family_ = TileFamily();
  std::set<std::string> sources_;
};

void Precompile(std::span<char*> arguments) {
  if (arguments.size() < 2) {
    throw InputError("the arguments are ARCHITECTURE FOLDER [CASE_FOLDER...]");
  }
  const Architecture architecture = Architecture::Named(arguments[0]);
  const Path folder = arguments[1];
  const TileToolkit toolkit = TileToolkit::Find();
  SourceList list(architecture);
  for (const std::string_view suite : SuiteNames()) list.AddSuite(suite);
  for (const char* cases : arguments.subspan(2)) {
    for (const Path& path : FindCases(cases)) list.AddCase(ReadCase(path));
  }

  const TileCompiler compiler(toolkit, architecture);
  ThreadPool threads(static_cast<int>(std::thread::hardware_concurrency()));
  CompileCache cache(std::make_unique<TileCompiler>(compiler),
                     UserCacheFolder(), threads);
  const std::vector<std::string> sources = list.sources();
  fmt::println(stderr, "Compiling {} tile kernels for {} with {}",
               sources.size(), architecture.name, compiler.Version());
  for (const std::string& source : sources) {
    ReplaceFile(folder / compiler.FileNameOf(source),
                cache.Get(source, sources).image);
  }
  ReplaceFile(folder / TileToolkit::kVersionFile, toolkit.version + '\n');
}

}  // namespace
}  // namespace attune::tuner::cuda

int main(int argc, char** argv) {
  return attune::tuner::ReportErrors("attune_precompile", [&] {
    attune::tuner::cuda::Precompile({argv + 1, argv + argc});
    return 0;
  });
}
