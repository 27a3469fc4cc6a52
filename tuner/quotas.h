// What the process may use. Tests give another root for the control groups,
// which may be v1 or v2.

#ifndef ATTUNE_TUNER_QUOTAS_H_
#define ATTUNE_TUNER_QUOTAS_H_

#include <filesystem>
#include <string_view>

namespace attune::tuner {

// How many CPUs' worth of time its control groups allow, or infinity.
double CpuQuota(const std::filesystem::path& root = "/");
// In bytes, likewise.
double MemoryQuota(const std::filesystem::path& root = "/");

// Throws an InputError unless the machine and the quota have room for `what`.
void RequireMemory(std::string_view what, double bytes);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_QUOTAS_H_
