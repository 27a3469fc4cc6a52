#include "bench/peers/form.h"

#include "fmt/format.h"
#include "tuner/dtypes.h"

namespace attune::bench::peers {

std::string ToString(const Form& form) {
  std::string text(tuner::InfoOf(form.dtype).name);
  if (form.fold > 1) text += fmt::format(" fold={}", form.fold);
  if (form.chunk > 0) text += fmt::format(" chunk={}", form.chunk);
  if (form.implicit_causal) text += " causal";
  if (form.transposed_keys) text += " kt";
  return text;
}

}  // namespace attune::bench::peers
