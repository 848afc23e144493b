// Writes the partition (dsp/partition.h) for a run of nodes at one set of shapes.
#pragma once

#include <unordered_map>

#include "backends/hexagon/dsp/partition.h"
#include "backends/hexagon/weights.h"
#include "graph/types.h"
#include "runtime/plan_builder.h"

namespace veery::hexagon {

// The DSP's addresses have 32 bits. These leave room for several tensors, and for padding.
constexpr int64_t kMostTensorBytes = int64_t{1} << 28;
constexpr int64_t kMostBlockBytes = int64_t{1} << 30;

using Constants = std::unordered_map<ValueId, WeightsPointer>;

struct Lowered {
  CompiledPartition partition;
  std::vector<ValueId> inputs;  // In the order of the ports.
  std::vector<ValueId> outputs;
};

// For a size or an offset within a tensor.
inline int32_t narrow(int64_t size) { return static_cast<int32_t>(size); }

class Lowering {
 public:
  // `constants` are the plain 8-bit ones.
  Lowering(PlanBuilder& builder, const Constants& constants);

  PlanBuilder& plan() { return builder_; }
  const TensorType& type(ValueId value) const { return builder_.graph().values[value].type; }
  Shape shape(ValueId value) { return builder_.view(value).shape; }

  Ref input(ValueId value);
  Ref output(ValueId value);
  void define(ValueId value, Ref tensor);  // In place of output(), for the same bytes as another.
  Ref temporary(int64_t bytes);
  Ref place_of(const WeightsPointer& weights);

  Ref table(std::span<const std::byte> bytes, int64_t alignment = kVectorBytes);
  template <class T>
  List<T> list(const std::vector<T>& items) {
    return {table(std::as_bytes(std::span(items)), alignof(T)), narrow(std::ssize(items))};
  }

  // `packets` need only be about right: they decide how long the host waits.
  template <class Arguments>
  void add(Command command, const Arguments& arguments, double packets) {
    command.arguments = list<Arguments>({arguments}).first;
    add(command, packets);
  }

  Lowered finish() &&;

 private:
  struct Storage {
    std::shared_ptr<const Block> block;  // Or else it lies in the arena.
    Lifetime life{};
  };

  void add(const Command& command, double packets);
  int64_t bytes_of(ValueId value);
  List<Port> ports(std::span<const ValueId> values);

  PlanBuilder& builder_;
  const Constants& constants_;
  std::shared_ptr<Block> tables_ = std::make_shared<Block>();
  std::vector<Storage> places_;
  std::unordered_map<ValueId, Ref> tensors_;
  std::vector<Command> commands_;
  Lowered lowered_;
};

// A packet for each of `steps` in each vector of `count` bytes.
inline double vector_packets(int64_t count, int64_t steps) {
  return static_cast<double>(divide_up(count, kVectorBytes)) * static_cast<double>(steps);
}

}  // namespace veery::hexagon
