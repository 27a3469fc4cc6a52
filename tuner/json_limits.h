#ifndef ATTUNE_TUNER_JSON_LIMITS_H_
#define ATTUNE_TUNER_JSON_LIMITS_H_

#include <string_view>

namespace attune::tuner {

// Copying a value recurses, and finding a key in an ordered object takes time
// in proportion to their number. So this is called before parsing, and throws
// an InputError past 64 levels of nesting or `max_keys` keys in all.
void RequireModestJson(std::string_view text, int max_keys = 4096);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_JSON_LIMITS_H_
