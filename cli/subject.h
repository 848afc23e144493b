// The model that a command is about, with the options that the command line gives it.
#pragma once

#include "commands.h"

namespace veery::cli {

struct Subject {
  explicit Subject(const CommonArguments& common);

  Model model;
  Metadata metadata;  // Blank, after a note, if it is damaged.
  Options options;
};

// Says so, if any operator is not on the backend that was asked first.
void note_fallbacks(const Program& program);

// As --hint takes it: "7", or "1:7" in subgraph 1.
std::string operator_number(int subgraph, int index);
// "float32 [1, ?, 3]"
std::string type_and_shape(const TensorInfo& tensor);

}  // namespace veery::cli
