// Writes winners as a C++ header. The fixed part is tuned.h.in.

#ifndef ATTUNE_TUNER_HEADER_H_
#define ATTUNE_TUNER_HEADER_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tuner/files.h"
#include "tuner/results.h"

namespace attune::tuner {

// Of winners with the same look-up key, the latest is kept. The same results
// give the same bytes.
std::string RenderHeader(std::vector<RunResults> runs,
                         std::optional<double> max_error = {});

// Throws unless the file is absent, empty, or a header that Attune generated.
void RequireReplaceableHeader(const Path& path);

void WriteHeader(std::vector<RunResults> runs, std::optional<double> max_error,
                 const Path& path);

// How the sweeps behind a header differ from this build in their kernel sources
// or compiler. gpu_compiler() is called only if one of them was on a GPU.
std::vector<std::string> WhyStale(
    const Path& header, const BuildInfo& build,
    const std::function<std::string()>& gpu_compiler);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_HEADER_H_
