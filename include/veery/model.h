// A checked network with its constants. Immutable; copies share it.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "veery/metadata.h"
#include "veery/signature.h"
#include "veery/tensor.h"

namespace veery {
struct Module;
namespace tflite {
struct Imported;
struct StoredModel;
}  // namespace tflite
}  // namespace veery

#pragma GCC visibility push(default)
namespace veery {

// Veery infers every output shape, and by default ignores those that the file states. A check
// refuses a model in which the two differ. A free dimension or an empty shape matches any.
enum class ShapeCheck { none, exact, ignoring_ones };

struct LoadOptions {
  ShapeCheck check_shapes = ShapeCheck::none;
};

struct OperatorInfo {
  std::string name;             // As the file has it: "CONV_2D".
  std::vector<int32_t> inputs;  // Indices of tensors; -1 for one that is left out.
  std::vector<int32_t> outputs;
};

// How the file stores a sparse constant: a level for each dimension and for each cut into blocks.
struct Sparsity {
  struct Level {
    bool sparse = false;
    int32_t dense_size = 0;
    std::vector<int32_t> segments{};
    std::vector<int32_t> indices{};
  };
  std::vector<int32_t> traversal_order;
  std::vector<int32_t> block_map;
  std::vector<Level> levels{};
};

class Model {
 public:
  // All accept a model with operators that Veery cannot run; Program refuses it.
  static Model load(const std::filesystem::path& path) { return load_with(path, {}); }
  static Model load_with(const std::filesystem::path& path, const LoadOptions& options);
  // Copies the bytes.
  static Model from_bytes(std::span<const std::byte> bytes, const LoadOptions& options = {});

  const std::vector<TensorInfo>& inputs() const { return main_->inputs; }
  const std::vector<TensorInfo>& outputs() const { return main_->outputs; }
  const std::vector<Signature>& signatures() const;

  int subgraph_count() const;
  Signature subgraph(int index) const;  // Its own inputs and outputs, with an empty key.
  std::vector<TensorInfo> tensors(int subgraph = 0) const;
  // The tensor's data, if the model holds it.
  std::optional<Tensor> constant(int index, int subgraph = 0) const;
  std::vector<OperatorInfo> operators(int subgraph = 0) const;

  // These read the file on each call, and throw if it has changed since it was loaded.
  Metadata metadata() const;  // Blank if the model has none; an error if it is damaged.
  std::map<int, Sparsity> sparse_tensors(int subgraph = 0) const;  // By index.
  // For from_bytes(). An error for a model that has no file, or keeps weights in other files.
  std::vector<std::byte> content() const;

 private:
  friend class GraphBuilder;
  friend class NnapiImport;
  friend class Program;
  friend class Session;
  friend const Module& module_of(const Model& model) { return *model.module_; }
  explicit Model(Module module);
  Model(tflite::Imported imported, const LoadOptions& options);

  std::shared_ptr<const Module> module_;
  std::shared_ptr<const Signature> main_;
  std::shared_ptr<const tflite::StoredModel> stored_;  // Null unless it came from a file.
};

}  // namespace veery
#pragma GCC visibility pop
