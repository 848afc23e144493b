// Signatures such as a language model's prefill and decode multiply by the same matrices. This
// remembers where each was packed, so that a program holds it once.
#pragma once

#include <map>
#include <memory>
#include <typeindex>
#include <vector>

#include "backends/cpu/cpu_node.h"

namespace veery::cpu {

struct PackedPlace {
  std::shared_ptr<const Buffer> block;
  size_t offset = 0;
};

class SharedWeights {
 public:
  // Where an earlier node packs the same bytes as `taken` would; else `own`, which is remembered.
  PackedPlace place(const NodeContext& context, const CpuNode& taken, const PackedPlace& own);

 private:
  // All that a packed matrix depends on, besides its weights.
  struct Recipe {
    std::type_index kind;
    bool transposed;
    Shape shape;
    std::vector<TensorType> types;
    std::shared_ptr<const Constant> bias;

    bool operator==(const Recipe&) const = default;
  };

  struct Packed {
    Recipe recipe;
    std::weak_ptr<const Buffer> block;  // The runs that use it keep it.
    size_t offset;
  };

  // One matrix with more recipes than this is not worth a longer search.
  static constexpr size_t kMaxRecipes = 16;

  std::map<std::weak_ptr<const Constant>, std::vector<Packed>, std::owner_less<>> packed_;
};

}  // namespace veery::cpu
