#include <algorithm>
#include <cstring>
#include <type_traits>

#include "attune/product.h"
#include "kernels/cpu/target_kernels.h"
#include "kernels/layer/weights_layout.h"
#include "kernels/validate_settings.h"

namespace attune {

using cpu::kPanelWidth;

size_t Weights::Bytes(const WeightsShape& shape) {
  return sizeof(cpu::Word) *
         cpu::WeightsLayout(shape).Offset(RoundUp(shape.rows, kPanelWidth), 0);
}

Status Weights::Init(const WeightsShape& shape, Buffer memory) {
  if (shape.dtype != DType::kF32 && shape.dtype != DType::kBF16) {
    return Status::Error("weights must be f32 or bf16");
  }
  if (!InRange(shape.rows, 1, kMaxMatrixSide) ||
      !InRange(shape.columns, 1, kMaxMatrixSide)) {
    return Status::Error("rows and columns must be from 1 to 16777216");
  }
  if (const Status status = memory.Reserve(Bytes(shape)); !status.ok()) {
    return status;
  }
  std::memset(memory.data(), 0, Bytes(shape));
  shape_ = shape;
  memory_ = std::move(memory);
  return {};
}

template <class T>
Status Weights::Pack(int first, Matrix<const T> rows) {
  if (rows.columns != shape_.columns || rows.rows < 0 ||
      !InRange(first, 0, shape_.rows - rows.rows)) {
    return Status::Error("the rows do not fit the weights' shape");
  }
  if (!rows.data && rows.rows != 0) {
    return Status::Error("the rows must not be null");
  }
  // The cache packs keys the same way, but only as wide as a head.
  constexpr int kPiece = 256;
  const auto pack_tile = cpu::KernelsFor({}).For(shape_.dtype).pack_tile;
  const cpu::WeightsLayout layout(shape_);
  for (int done = 0, count = 0; done < rows.rows; done += count) {
    const int slot = (first + done) % kPanelWidth;
    count = std::min(kPanelWidth - slot, rows.rows - done);
    for (int column = 0; column < rows.columns; column += kPiece) {
      const int width = std::min(kPiece, rows.columns - column);
      float widened[kPanelWidth][kPiece];
      cpu::StridedRows<float> piece{widened[0], kPiece};
      if constexpr (std::is_same_v<T, float>) {
        piece = {rows.Row(done) + column, rows.stride};
      } else {
        for (int i = 0; i < count; ++i) {
          const T* from = rows.Row(done + i) + column;
          std::ranges::transform(from, from + width, widened[i], &T::ToFloat);
        }
      }
      pack_tile({.head_dim = width,
                 .v_dim = 0,
                 .k = piece,
                 .slot = slot,
                 .count = count},
                reinterpret_cast<cpu::Word*>(memory_.data()) +
                    layout.Offset(first + done - slot, column));
    }
  }
  return {};
}

Status Weights::SetRows(int first, Matrix<const float> rows) {
  return Pack(first, rows);
}

Status Weights::SetRows(int first, Matrix<const BFloat16> rows) {
  return Pack(first, rows);
}

}  // namespace attune
