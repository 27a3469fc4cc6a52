#ifndef ATTUNE_TUNER_WORKLOADS_FILE_H_
#define ATTUNE_TUNER_WORKLOADS_FILE_H_

#include <vector>

#include "tuner/files.h"
#include "tuner/workload.h"

namespace attune::tuner {

// One spec per line. Throws an InputError that names the bad line.
std::vector<Workload> ReadWorkloads(const Path& path);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_WORKLOADS_FILE_H_
