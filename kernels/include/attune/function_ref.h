#ifndef ATTUNE_FUNCTION_REF_H_
#define ATTUNE_FUNCTION_REF_H_

#include <type_traits>

namespace attune {

template <class Signature>
class FunctionRef;

// Refers to a lambda or other object that outlives it, or to nothing. It never
// allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  constexpr FunctionRef() = default;
  template <class Callable>
    requires std::is_class_v<Callable> &&
                 std::is_invocable_r_v<Result, const Callable&, Args...>
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr FunctionRef(const Callable& callable)
      : callable_(&callable),
        call_([](const void* own, Args... args) -> Result {
          return (*static_cast<const Callable*>(own))(args...);
        }) {}

  constexpr explicit operator bool() const { return call_ != nullptr; }
  Result operator()(Args... args) const { return call_(callable_, args...); }

 private:
  const void* callable_ = nullptr;
  Result (*call_)(const void*, Args...) = nullptr;
};

}  // namespace attune

#endif  // ATTUNE_FUNCTION_REF_H_
