#ifndef ATTUNE_TUNER_ERRORS_H_
#define ATTUNE_TUNER_ERRORS_H_

#include <stdexcept>
#include <utility>

#include "attune/status.h"
#include "fmt/format.h"

namespace attune::tuner {

// Bad usage or input: one line for the user, and exit status 2.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A kernel refused or spoiled a call. It counts against that candidate alone.
class KernelError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void Require(Status status) {
  if (!status.ok()) throw KernelError(status.message());
}

// The hardware failed a request, and may be of no further use.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A candidate is not worth running, though it may well be correct.
class Pruned : public KernelError {
 public:
  using KernelError::KernelError;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_ERRORS_H_
