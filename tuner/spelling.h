// Messages for names that Attune does not know.

#ifndef ATTUNE_TUNER_SPELLING_H_
#define ATTUNE_TUNER_SPELLING_H_

#include <string_view>
#include <vector>

#include "tuner/errors.h"

namespace attune::tuner {

using Words = std::vector<std::string_view>;

// Such as: unknown axis "blockm"; did you mean block_m? The axes are ...
InputError Unknown(std::string_view kind, std::string_view word,
                   std::string_view kinds, const Words& known);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SPELLING_H_
