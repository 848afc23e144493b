// A checked network with its constants. Immutable; copies share it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "veery/signature.h"
#include "veery/tensor.h"

namespace veery {
struct Module;
}

#pragma GCC visibility push(default)
namespace veery {

class Model {
 public:
  // Both accept a model with operators that Veery cannot run; Program refuses it.
  static Model load(const std::filesystem::path& path);
  static Model from_bytes(std::span<const std::byte> bytes);  // Copies them.

  const std::vector<TensorInfo>& inputs() const { return main_->inputs; }
  const std::vector<TensorInfo>& outputs() const { return main_->outputs; }
  const std::vector<Signature>& signatures() const;

  int subgraph_count() const;
  std::vector<TensorInfo> tensors(int subgraph = 0) const;
  // The tensor's data, if the model holds it.
  std::optional<Tensor> constant(int index, int subgraph = 0) const;

 private:
  friend class GraphBuilder;
  friend class Program;
  friend class Session;
  explicit Model(Module module);

  std::shared_ptr<const Module> module_;
  std::shared_ptr<const Signature> main_;
};

}  // namespace veery
#pragma GCC visibility pop
