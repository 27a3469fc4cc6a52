#ifndef ATTUNE_TUNER_CLI_REPORT_ERRORS_H_
#define ATTUNE_TUNER_CLI_REPORT_ERRORS_H_

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
#include <new>
#include <string>

#include "tuner/errors.h"

namespace attune::tuner {

inline constexpr int kBadUsage = 2;

inline void FlushOutput() {
  if (std::fflush(stdout) != 0) {
    throw InputError("cannot write the output: {}", std::strerror(errno));
  }
}

// Returns main's exit status. An exception becomes one line and a failure.
template <class Main>
int ReportErrors(const char* program, const Main& main) {
  try {
    return main();
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: out of memory\n", program);
  } catch (const DeviceError& error) {
    std::fprintf(stderr, "%s: %s\n", program, error.what());
    return 1;
  } catch (const std::exception& error) {
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    std::fprintf(stderr, "%s: %s\n", program, message.c_str());
  }
  return kBadUsage;
}

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_CLI_REPORT_ERRORS_H_
