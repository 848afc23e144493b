// Writes small .tflite files for tests.
#pragma once

#include <vector>

#include "frontends/tflite/schema_generated.h"
#include "veery/model.h"

namespace veery::tflite {

using Bytes = std::vector<uint8_t>;
using Ints = std::vector<int32_t>;
using Code = schema::BuiltinOperator;
using Type = schema::TensorType;

template <class T>
Bytes raw(const std::vector<T>& values) {
  const auto* start = reinterpret_cast<const uint8_t*>(values.data());
  return {start, start + values.size() * sizeof(T)};
}

struct Scales {
  std::vector<float> scales{};
  std::vector<int64_t> zero_points{};
  int axis = 0;
};

// Writes a model of one subgraph.
class Writer {
 public:
  flatbuffers::FlatBufferBuilder flat;

  int tensor(Type type, const Ints& shape, const Bytes& data = {}, const Scales& scales = {}) {
    buffers_.push_back(schema::CreateBufferDirect(flat, &data));
    const auto quantization = schema::CreateQuantizationParametersDirect(
        flat, nullptr, nullptr, &scales.scales, &scales.zero_points, {}, 0, scales.axis);
    tensors_.push_back(
        schema::CreateTensorDirect(flat, &shape, type, buffers_.size() - 1, nullptr, quantization));
    return static_cast<int>(tensors_.size()) - 1;
  }
  int floats(const Ints& shape, const std::vector<float>& data = {}) {
    return tensor(Type::FLOAT32, shape, raw(data));
  }

  template <class Options = void>
  void add(Code code, const Ints& inputs, const Ints& outputs,
           flatbuffers::Offset<Options> options = 0, const char* name = nullptr,
           const Bytes& custom = {}) {
    operators_.push_back(schema::CreateOperatorDirect(
        flat, codes_.size(), &inputs, &outputs, schema::BuiltinOptionsTraits<Options>::enum_value,
        options.Union(), &custom));
    codes_.push_back(schema::CreateOperatorCodeDirect(flat, 0, name, 1, code));
  }

  Bytes finish(const Ints& inputs, const Ints& outputs) {
    const std::vector subgraphs{
        schema::CreateSubGraphDirect(flat, &tensors_, &inputs, &outputs, &operators_)};
    const std::vector in{schema::CreateTensorMapDirect(flat, "x", inputs[0])};
    const std::vector out{schema::CreateTensorMapDirect(flat, "y", outputs[0])};
    const std::vector signatures{schema::CreateSignatureDefDirect(flat, &in, &out, "main")};
    schema::FinishModelBuffer(
        flat, schema::CreateModelDirect(flat, 3, &codes_, &subgraphs, nullptr, &buffers_, nullptr,
                                        nullptr, &signatures));
    return {flat.GetBufferPointer(), flat.GetBufferPointer() + flat.GetSize()};
  }

 private:
  std::vector<flatbuffers::Offset<schema::Buffer>> buffers_{schema::CreateBuffer(flat)};
  std::vector<flatbuffers::Offset<schema::Tensor>> tensors_;
  std::vector<flatbuffers::Offset<schema::OperatorCode>> codes_;
  std::vector<flatbuffers::Offset<schema::Operator>> operators_;
};

inline Model load(const Bytes& bytes) { return Model::from_bytes(std::as_bytes(std::span(bytes))); }

}  // namespace veery::tflite
