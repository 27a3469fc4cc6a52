#ifndef ATTUNE_TUNER_CPU_CPU_QUOTA_H_
#define ATTUNE_TUNER_CPU_CPU_QUOTA_H_

#include <filesystem>

namespace attune::tuner::cpu {

// How many CPUs' worth of time the process's control groups (v1 or v2) allow,
// or infinity. Tests give another root.
double CpuQuota(const std::filesystem::path& root = "/");

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_CPU_QUOTA_H_
