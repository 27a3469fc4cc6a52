// Lays out arrays one after the other in a workspace.

#ifndef ATTUNE_KERNELS_PARTS_H_
#define ATTUNE_KERNELS_PARTS_H_

#include <cstddef>

#include "attune/buffer.h"
#include "kernels/arithmetic.h"

namespace attune {

class Parts {
 public:
  // Adds an aligned array, and returns its offset.
  template <class T>
  size_t Add(size_t count) {
    const size_t offset = bytes_;
    bytes_ += RoundUp(count * sizeof(T), Buffer::kAlignment);
    return offset;
  }

  // With a spare page. Hardware prefetchers run on to the end of a page, and
  // would pull a neighbour's lines away from it.
  size_t bytes() const { return bytes_ + 4096; }

 private:
  size_t bytes_ = 0;
};

template <class T>
T* At(std::byte* base, size_t offset) {
  return reinterpret_cast<T*>(base + offset);
}

}  // namespace attune

#endif  // ATTUNE_KERNELS_PARTS_H_
