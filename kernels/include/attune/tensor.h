#ifndef ATTUNE_TENSOR_H_
#define ATTUNE_TENSOR_H_

#include <cstddef>
#include <type_traits>

namespace attune {

// A view of the caller's [batch, heads, tokens, dim] array. Rows are
// contiguous and need no alignment. Strides count elements; a stride of zero
// broadcasts an input.
template <class T>
struct Tensor {
  T* data = nullptr;
  ptrdiff_t batch_stride = 0;
  ptrdiff_t head_stride = 0;
  ptrdiff_t token_stride = 0;

  constexpr T* Row(ptrdiff_t batch, ptrdiff_t head, ptrdiff_t token) const {
    return data + batch * batch_stride + head * head_stride +
           token * token_stride;
  }

  // The view that starts at this sequence and token.
  constexpr Tensor From(ptrdiff_t batch, ptrdiff_t token = 0) const {
    return {Row(batch, 0, token), batch_stride, head_stride, token_stride};
  }

  // Implicit, like T* to const T* or const void*.
  template <class U, std::enable_if_t<std::is_same_v<U, const T> ||
                                          std::is_same_v<U, const void>,
                                      int> = 0>
  constexpr operator Tensor<U>() const {  // NOLINT(google-explicit-constructor)
    return {data, batch_stride, head_stride, token_stride};
  }
};

// A dense [batch, heads, tokens, dim] array.
template <class T>
constexpr Tensor<T> HeadMajor(T* data, ptrdiff_t heads, ptrdiff_t tokens,
                              ptrdiff_t dim) {
  return {data, heads * tokens * dim, tokens * dim, dim};
}

// A dense [batch, tokens, heads, dim] array, as a projection writes it.
template <class T>
constexpr Tensor<T> TokenMajor(T* data, ptrdiff_t heads, ptrdiff_t tokens,
                               ptrdiff_t dim) {
  return {data, tokens * heads * dim, dim, heads * dim};
}

}  // namespace attune

#endif  // ATTUNE_TENSOR_H_
