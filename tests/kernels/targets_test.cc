// The other tests cover whatever targets there are, and would not miss one.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>

#include "attune/config.h"
#include "gtest/gtest.h"

namespace attune::test {
namespace {

TEST(Targets, IncludeThoseRequired) {
  std::cout << "Targets:";
  for (const std::string_view target : Targets()) std::cout << ' ' << target;
  std::cout << '\n';

  const char* const required = std::getenv("ATTUNE_REQUIRED_TARGETS");
  std::istringstream names(required ? required : "");
  for (std::string name; names >> name;) {
    EXPECT_EQ(std::ranges::count(Targets(), name), 1) << name;
  }
}

}  // namespace
}  // namespace attune::test
