// What a .tflite file holds besides its graphs. Most callers never ask, so it stays in the file.
#pragma once

#include <memory>
#include <vector>

#include "graph/constant.h"
#include "veery/model.h"

namespace veery::tflite {

struct StoredModel {
  std::shared_ptr<const Constant> file;
  std::shared_ptr<const Constant> metadata;          // The TFLITE_METADATA buffer, or null.
  std::vector<std::vector<OperatorInfo>> operators;  // By subgraph.
  bool has_external_data = false;
  bool has_sparse_tensors = false;
};

// Its lists of inputs and outputs are as long as the file has them.
Metadata read_metadata(const StoredModel& stored);
std::map<int, Sparsity> read_sparsity(const StoredModel& stored, int subgraph);

}  // namespace veery::tflite
