#include "api/analysis/recording.h"

#include <functional>

#include "api/analysis/trial.h"
#include "veery/analysis.h"

namespace veery {
namespace {

std::vector<Computed> computed_tensors(const Model& model, const Signature& entry) {
  const std::vector<TensorInfo> tensors = model.tensors(entry.subgraph);
  const std::vector<OperatorInfo> operators = model.operators(entry.subgraph);
  std::vector<bool> varies(tensors.size());
  for (const TensorInfo& input : entry.inputs) varies[input.index] = true;
  std::vector<Computed> result;
  for (int index = 0; index < std::ssize(operators); ++index) {
    const OperatorInfo& info = operators[index];
    const auto varying = [&](int32_t input) { return input >= 0 && varies[input]; };
    if (!info.inputs.empty() && std::ranges::none_of(info.inputs, varying)) continue;
    for (const int32_t output : info.outputs) {
      varies[output] = true;
      const DType dtype = tensors[output].type.dtype;
      if (dtype == DType::string || dtype == DType::resource) continue;
      result.push_back({index, info.name, tensors[output]});
    }
  }
  return result;
}

Options keeping_all(Options options) {
  options.keep_all_tensors = true;
  return options;
}

}  // namespace

Recording::Recording(const Model& model, const Options& options, std::span<const Tensor> inputs,
                     std::string_view signature)
    : computed_(computed_tensors(model, find_entry(model, signature))),
      usual_(session_with_inputs(Program(model, options), inputs, signature)),
      keeping_(session_with_inputs(Program(model, keeping_all(options)), inputs, signature)) {
  usual_.run();
  keeping_.run();
}

TensorView Recording::tensor(int index) {
  const bool is_output = std::ranges::count(outputs(), index, &TensorInfo::index) > 0;
  return (is_output ? usual_ : keeping_).tensor(index);
}

std::vector<TensorView> Recording::inputs() {
  std::vector<TensorView> views;
  for (size_t i = 0; i < usual_.inputs().size(); ++i) views.push_back(usual_.input(i));
  return views;
}

// Converters rename tensors but keep the operators' order, so a
// key that both models have equally often pairs its tensors in order.
std::map<int, int> match_tensors(Recording& ours, Recording& theirs) {
  std::map<int, int> matches;
  const auto match_by = [&](const std::function<std::string(const Computed&)>& key_of) {
    std::map<std::pair<std::string, std::string>, std::array<std::vector<int>, 2>> groups;
    const auto add = [&](int side, Recording& recording) {
      for (const Computed& computed : recording.computed()) {
        const int index = computed.tensor.index;
        groups[{key_of(computed), to_string(recording.tensor(index).shape)}][side].push_back(index);
      }
    };
    add(0, ours);
    add(1, theirs);
    for (const auto& [key, sides] : groups) {
      if (key.first.empty() || sides[0].size() != sides[1].size()) continue;
      for (size_t i = 0; i < sides[0].size(); ++i) matches.emplace(sides[0][i], sides[1][i]);
    }
  };
  match_by([](const Computed& computed) {
    return computed.tensor.name.empty() ? "" : computed.operator_name + " " + computed.tensor.name;
  });
  match_by([](const Computed& computed) { return computed.operator_name; });
  if (ours.outputs().size() == 1 && theirs.outputs().size() == 1) {
    matches.emplace(ours.outputs()[0].index, theirs.outputs()[0].index);
  }
  return matches;
}

}  // namespace veery
