// Builds graphs from seeded random shapes, types and data, for tests that compare two ways of
// running them.
#pragma once

#include <random>
#include <vector>

#include "graph/graph.h"
#include "ops/numerics.h"
#include "ops/window.h"
#include "runtime/executor.h"

namespace veery::testing {

enum class Numerics { float32, int8, uint8, dynamic, int16 };

class RandomGraph {
 public:
  RandomGraph(uint32_t seed, Numerics numerics) : random_(seed), numerics_(numerics) {}

  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  float real(float low, float high) { return std::uniform_real_distribution(low, high)(random_); }
  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[between(0, static_cast<int>(options.size()) - 1)];
  }
  // Small, or next to a multiple of a vector's width.
  int64_t channels(int most = 70);
  Shape any_shape(int rank, int most);
  ops::Clamp clamp();
  ops::WindowAxis window_axis(int most_dilation);

  bool quantized() const {
    return numerics_ != Numerics::float32 && numerics_ != Numerics::dynamic;
  }
  // Activations cover about [-reach, reach].
  TensorType activation_type(float reach = 2);
  const Value& operator[](ValueId id) const { return graph_.values[id]; }

  ValueId input(const Shape& shape) { return input(activation_type(), shape); }
  ValueId input(const TensorType& type, const Shape& shape);
  ValueId input(const Tensor& value);
  ValueId constant(const TensorType& type, const Shape& shape);
  ValueId constant(const Tensor& value);
  ValueId integers(const std::vector<int32_t>& values, const Shape& shape);
  ValueId integers(const std::vector<int32_t>& values) {
    return integers(values, {std::ssize(values)});
  }
  // The inputs of a product: `input`, weights whose output channels lie along `axis`, maybe a bias.
  std::vector<ValueId> with_weights(ValueId input, const Shape& shape, int axis);

  ValueId add(Op op, std::vector<ValueId> inputs, const TensorType& type);
  ValueId add(Op op, std::vector<ValueId> inputs) {
    return add(std::move(op), std::move(inputs), activation_type());
  }
  // For primitives whose output has their first input's type.
  ValueId move(Op op, std::vector<ValueId> inputs);
  int new_slot() { return state_count_++; }
  void output(ValueId value) { graph_.outputs.push_back(value); }

  Graph& graph() { return graph_; }
  // The last value is an output too.
  Module module() const;
  // Runs the module on the drawn inputs.
  std::vector<Tensor> run(Executor& executor, Profiler* profiler = nullptr) const;

 private:
  Tensor draw(const TensorType& type, const Shape& shape, float reach);

  std::mt19937 random_;
  Numerics numerics_;
  Graph graph_;
  std::vector<Tensor> inputs_;
  int state_count_ = 0;
};

}  // namespace veery::testing
