// Turns nodes into stages. Inside a run, int8 tensors are held as uint8 with their zero points
// moved by 128: that changes no real value, suits the dot instructions, and halves the 8-bit
// kernels.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "backends/cpu/stage_graph.h"
#include "ops/elementwise.h"
#include "ops/numerics.h"

namespace veery::cpu {

// How a type is held inside a run. Throws `unsupported` for one that kernels do not compute on.
Storage storage_of(const TensorType& type);
Affine affine_of(const TensorType& type);
OutputRange output_range(const TensorType& type, ops::Clamp clamp = {});

// A value that is a function of one 8-bit plane, so a chain of such functions is one look-up.
struct ByteFunction {
  PlaneId source;
  Tensor results;  // For each of the 256 bytes, in the value's own type.
  std::vector<const Node*> nodes;
};

// A value that is an image with a constant border, which a window can supply by itself.
struct PaddedImage {
  ValueId image;
  std::array<int64_t, 2> before;
  float fill;  // As a real value.
  const Node* node;
};

class RowExpansion;  // Of routines/normalization.cc.

class Lowering {
 public:
  explicit Lowering(StageGraph& graph) : graph_(graph) {}

  const KernelTable& kernels() const { return graph_.kernels; }
  PlanBuilder& plan() const { return graph_.plan; }
  Shape shape(ValueId value) const { return plan().view(value).shape; }
  const TensorType& type(ValueId value) const { return plan().graph().values[value].type; }
  Plane plane(PlaneId id) const { return graph_.planes[id]; }
  // Null if it comes from outside the run.
  const Stage* producer(PlaneId plane) const;

  const Node* node_of(ValueId value) const;  // Likewise.
  // The stage that makes all of the plane by one move, or null.
  const Stage* copy_that_makes(PlaneId plane) const;

  ValueId before_reshapes(ValueId value) const;
  // The elementwise node of this kind, without a clamp, that computes the value; or null.
  const Node* binary_of(ValueId value, ops::Binary::Kind kind) const;
  // The value, if it is one constant element that is in memory.
  std::optional<TensorView> single_constant(ValueId value) const;

  void begin(const Node& node) { nodes_ = {&node}; }
  // The next stage also does the work of these.
  void credit(std::span<const Node* const> nodes);

  // The value as kernels hold it, or as the graph does; they differ for int8.
  PlaneId input(ValueId value);
  PlaneId raw_input(ValueId value);
  bool is_held_rebased(ValueId value) const { return rebased_.contains(value); }
  void define(ValueId value, PlaneId plane);
  void define_raw(ValueId value, PlaneId plane);
  // Gives the runtime the node's outputs that it needs.
  void end(const Node& node);

  static Plane plane_for(const Shape& shape, size_t element_size);
  Plane plane_for(ValueId value) const {
    return plane_for(shape(value), size_of(type(value).dtype));
  }
  // Each adds a stage and returns its output.
  PlaneId add(std::unique_ptr<Routine> routine, std::vector<PlaneId> inputs, Plane output);
  PlaneId add(PointwiseOp op, std::vector<PlaneId> inputs, Plane output);
  PlaneId add(std::vector<Move> moves, std::vector<PlaneId> inputs, Plane output);
  // The same elements in pixels of another size.
  PlaneId with_channels(PlaneId plane, int64_t channels);
  // Between a type's plane and its real values.
  PlaneId to_float(PlaneId plane, const TensorType& type);
  PlaneId from_float(PlaneId plane, const TensorType& type, ops::Clamp clamp = {});

  // What is known about values that do not leave the run.
  std::unordered_map<ValueId, ByteFunction> byte_functions;
  std::unordered_map<ValueId, PaddedImage> padded_images;
  std::unordered_map<ValueId, ValueId> reshaped;  // To the first value with the same elements.
  std::unordered_map<ValueId, std::shared_ptr<RowExpansion>> row_expansions;
  // By float plane and pixels per scale: its bytes and their scales, which products share.
  std::map<std::pair<PlaneId, int64_t>, std::pair<PlaneId, PlaneId>> dynamically_quantized;

 private:
  PlaneId add_plane(Plane plane);
  PlaneId add(Stage stage, Plane output);
  PlaneId flipped(PlaneId plane);

  StageGraph& graph_;
  std::vector<const Node*> nodes_;
  std::unordered_map<ValueId, const Node*> writers_;
  std::vector<int> producers_;  // By plane.
  std::unordered_map<ValueId, PlaneId> raw_;
  std::unordered_map<ValueId, PlaneId> rebased_;
};

}  // namespace veery::cpu
