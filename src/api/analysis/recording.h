// One run of a model with all its tensors, to compare with another.
#pragma once

#include <map>

#include "veery/session.h"

namespace veery {

// A tensor that an operator computes from an entry's inputs or state.
struct Computed {
  int operator_index = 0;
  std::string operator_name;
  TensorInfo tensor;
};

// Keeping every tensor turns fusion off, which could hide a fault. So the model's outputs come from
// a second run, as the caller's options have it.
class Recording {
 public:
  Recording(const Model& model, const Options& options, std::span<const Tensor> inputs,
            std::string_view signature);

  const std::vector<Computed>& computed() const { return computed_; }  // In running order.
  TensorView tensor(int index);
  // With the model's own scales, which a caller's tensors need not carry.
  std::vector<TensorView> inputs();
  const std::vector<TensorInfo>& outputs() const { return usual_.outputs(); }

 private:
  std::vector<Computed> computed_;
  Session usual_;
  Session keeping_;
};

// For two versions of a model: from the indices of our tensors to theirs.
std::map<int, int> match_tensors(Recording& ours, Recording& theirs);

}  // namespace veery
