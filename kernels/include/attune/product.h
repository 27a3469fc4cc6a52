// Products of weight matrices and activations. See docs/ops.md.

#ifndef ATTUNE_PRODUCT_H_
#define ATTUNE_PRODUCT_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "attune/buffer.h"
#include "attune/enums.h"
#include "attune/executor.h"
#include "attune/matrix.h"
#include "attune/status.h"

namespace attune {

inline constexpr int kMaxMatrixSide = 1 << 24;

struct WeightsShape {
  friend bool operator==(const WeightsShape&, const WeightsShape&) = default;

  DType dtype = DType::kF32;  // Or kBF16.
  int rows = 0;               // Outputs, as in a checkpoint.
  int columns = 0;            // Inputs.
};

// A matrix that is packed once, in a layout that depends on the dtype alone.
// Any number of calls may read it at once.
class Weights {
 public:
  // Has no rows until Init, and none after it is moved from.
  Weights() = default;
  Weights(Weights&& other) noexcept { *this = std::move(other); }
  Weights& operator=(Weights&& other) noexcept {
    shape_ = std::exchange(other.shape_, {});
    memory_ = std::move(other.memory_);
    return *this;
  }

  // The memory that Init needs for a valid shape.
  static size_t Bytes(const WeightsShape& shape);

  // Makes this a matrix of zeros in `memory`.
  Status Init(const WeightsShape& shape, Buffer memory = {});

  // Copies `rows` to those from `first` on, rounded to the dtype.
  Status SetRows(int first, Matrix<const float> rows);
  Status SetRows(int first, Matrix<const BFloat16> rows);

  const WeightsShape& shape() const { return shape_; }
  // For kernels: see kernels/layer/weights_layout.h.
  const uint32_t* words() const {
    return reinterpret_cast<const uint32_t*>(memory_.data());
  }

 private:
  template <class T>
  Status Pack(int first, Matrix<const T> rows);

  WeightsShape shape_;
  Buffer memory_;
};

// Multiply, MultiplyBoth and MultiplyGated. Exported headers hold the numbers.
enum class ProductForm { kSingle = 0, kPair = 1, kGated = 2 };

struct ProductShape {
  WeightsShape weights = {};
  int tokens = 1;
  ProductForm form = ProductForm::kSingle;
};

// An empty or zero field takes its untuned default. Any config gives right
// results for any shape.
struct ProductConfig {
  std::string_view target = {};   // A Highway target, such as "AVX2".
  int vtile = 0;                  // Tokens in one register tile.
  int block_m = 0;                // Tokens in one task.
  int block_n = 0;                // Rows of the weights in one task.
  int block_d = 0;                // Columns handled at a time.
  int prefetch_streams = 0;       // Places in the weights fetched from at once.
  bool streaming_stores = false;  // Aligned f32 outputs bypass the caches.

  friend bool operator==(const ProductConfig&, const ProductConfig&) = default;
};

// The config that really runs for a valid shape.
ProductConfig Resolve(const ProductShape& shape, ProductConfig config,
                      int workers);
size_t WorkspaceBytes(const ProductShape& shape, const ProductConfig& config,
                      int workers);

// A row for each token, in f32 or bf16.
struct Activations {
  // NOLINTBEGIN(google-explicit-constructor)
  Activations(Matrix<const float> x) : f32(x) {}
  Activations(Matrix<float> x) : f32(x) {}
  Activations(Matrix<const BFloat16> x) : bf16(x) {}
  Activations(Matrix<BFloat16> x) : bf16(x) {}
  // NOLINTEND(google-explicit-constructor)

  int tokens() const { return f32.rows + bf16.rows; }
  int columns() const { return f32.columns + bf16.columns; }

  Matrix<const float> f32;  // One of these is empty.
  Matrix<const BFloat16> bf16;
};

// out[token] = weights x[token]. One token makes it a matrix-vector product.
// Outputs must not overlap `x`. Concurrent calls need a workspace each.
Status Multiply(const Weights& weights, const ProductConfig& config,
                Activations x, Matrix<float> out, Executor& executor,
                Buffer& workspace);

// The same for two matrices of one shape.
Status MultiplyBoth(const Weights& a, const Weights& b,
                    const ProductConfig& config, Activations x,
                    Matrix<float> out_a, Matrix<float> out_b,
                    Executor& executor, Buffer& workspace);

// out[token] = Gelu(gate x[token]) * (up x[token]), as in Gemma's MLP.
Status MultiplyGated(const Weights& gate, const Weights& up,
                     const ProductConfig& config, Activations x,
                     Matrix<BFloat16> out, Executor& executor,
                     Buffer& workspace);

}  // namespace attune

#endif  // ATTUNE_PRODUCT_H_
