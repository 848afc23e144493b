// How libneuralnetworks.so makes a Model. It is not installed.
#pragma once

#include "frontends/nnapi/import.h"
#include "veery/model.h"

namespace veery {

// See nnapi::import_network.
class NnapiImport {
 public:
  explicit NnapiImport(const nnapi::Network& network,
                       std::span<const nnapi::Argument> arguments = {});

  const Model& model() const { return model_; }
  const nnapi::ImportNotes& notes() const { return notes_; }

 private:
  nnapi::ImportNotes notes_;
  Model model_;
};

}  // namespace veery
