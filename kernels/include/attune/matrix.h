#ifndef ATTUNE_MATRIX_H_
#define ATTUNE_MATRIX_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace attune {

// The upper half of an f32.
struct BFloat16 {
  constexpr float ToFloat() const {
    return std::bit_cast<float>(uint32_t{bits} << 16);
  }

  uint16_t bits = 0;
};

// A view of the caller's [rows, columns] array, which needs no alignment.
template <class T>
struct Matrix {
  constexpr Matrix() = default;
  constexpr Matrix(T* first, int row_count, int column_count)
      : Matrix(first, row_count, column_count, column_count) {}
  constexpr Matrix(T* first, int row_count, int column_count,
                   ptrdiff_t row_stride)
      : data(first),
        rows(row_count),
        columns(column_count),
        stride(row_stride) {}

  constexpr T* Row(ptrdiff_t row) const { return data + row * stride; }

  // Implicit, like T* to const T*.
  template <class U>
    requires std::is_same_v<U, const T>
  constexpr operator Matrix<U>() const {  // NOLINT(google-explicit-constructor)
    return {data, rows, columns, stride};
  }

  T* data = nullptr;
  int rows = 0;
  int columns = 0;
  ptrdiff_t stride = 0;  // In elements, from one row to the next.
};

}  // namespace attune

#endif  // ATTUNE_MATRIX_H_
