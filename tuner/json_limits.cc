#include "tuner/json_limits.h"

#include "tuner/errors.h"

namespace attune::tuner {

void RequireModestJson(std::string_view text, int max_keys) {
  constexpr int kMaxDepth = 64;
  int depth = 0;
  int keys = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted) {
      i += c == '\\';
      continue;
    }
    depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    keys += c == ':';
    if (depth > kMaxDepth)
      throw InputError("it is nested more than {} deep", kMaxDepth);
    if (keys > max_keys) throw InputError("it has more than {} keys", max_keys);
  }
}

}  // namespace attune::tuner
