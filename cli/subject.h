// The model that a command is about, with the options that the command line gives it.
#pragma once

#include "commands.h"
#include "veery/analysis.h"
#include "veery/session.h"

namespace veery::cli {

struct Subject {
  explicit Subject(const CommonArguments& common);
  Subject(const Model& model, const CommonArguments& common);

  Session open(const Program& program) const;  // At the entry.

  Model model;
  Options options;
  Signature entry;  // The one asked for, or else the main graph's, which has no key.
  // These two go by the entry's positions. The first is blank, after a note, if it is damaged.
  Metadata metadata;
  std::optional<DetectorOutputs> detector;
};

// Says so, if any operator is not on the backend that was asked first.
void note_fallbacks(const Program& program);

// "float32 [1, ?, 3]"
std::string type_and_shape(const TensorInfo& tensor);

}  // namespace veery::cli
