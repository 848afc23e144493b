// A sparse constant is a tree with one level for each dimension, and one more for each that is cut
// into blocks. A level lists either all its positions or, as CSR does, only some.
#pragma once

#include <vector>

#include "frontends/tflite/flat.h"
#include "frontends/tflite/source.h"
#include "veery/model.h"

namespace veery::tflite {

// The table as it is, unchecked.
Sparsity describe_sparsity(const schema::SparsityParameters& table, Source& source);

class SparseLayout {
 public:
  // Checks every index, so that expanding cannot fail.
  SparseLayout(const schema::SparsityParameters& table, const Shape& shape, Source& source);

  int64_t stored_count() const { return stored_count_; }
  // Elements that are not stored are zero bytes.
  void expand(const std::byte* stored, size_t element_size, std::span<std::byte> dense) const;

 private:
  struct Level {
    int64_t extent = 0;
    int64_t stride = 0;             // In elements of the dense tensor.
    std::vector<int32_t> segments;  // Where each parent's indices start; empty in a dense level.
    std::vector<int32_t> indices;
  };

  void read_extents(const schema::SparsityParameters& table, const Shape& shape);
  template <class Visit>
  void walk(size_t depth, int64_t node, int64_t offset, const Visit& visit) const;

  std::vector<Level> levels_;
  int64_t stored_count_ = 1;
};

}  // namespace veery::tflite
