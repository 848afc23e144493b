// For backends with their own memory: nodes that use one constant in one way, in any of a program's
// graphs, share its packed form.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace veery {

template <class Packing, class Packed>
class PackedConstants {
 public:
  // Calls `pack` for a Packed, unless one is still in use.
  template <class Pack>
  std::shared_ptr<const Packed> of(const Value& constant, const Packing& packing,
                                   const Pack& pack) {
    std::vector<Entry>& entries = by_constant_[constant.constant.get()];
    for (const Entry& entry : entries) {
      if (entry.packing != packing || entry.type != constant.type) continue;
      if (auto known = entry.packed.lock()) return known;
    }
    auto packed = std::make_shared<const Packed>(pack());
    entries.push_back({packing, constant.type, packed});
    return packed;
  }

 private:
  struct Entry {
    Packing packing;
    TensorType type;
    std::weak_ptr<const Packed> packed;
  };
  std::unordered_map<const Constant*, std::vector<Entry>> by_constant_;
};

}  // namespace veery
