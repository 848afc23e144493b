// The functions of c_api.h for signatures.
#include "interpreter.h"
#include "tflite/c/c_api_experimental.h"

namespace {

using veery::compat::refuse;

// Clients keep these names after they delete the runner, so they point into the model.
using Ports = std::vector<const veery::TensorInfo*>;

Ports by_name(const std::vector<veery::TensorInfo>& tensors) {
  Ports ports;
  for (const veery::TensorInfo& tensor : tensors) ports.push_back(&tensor);
  std::ranges::stable_sort(ports, {}, &veery::TensorInfo::name);
  return ports;
}

const char* name_at(const Ports& ports, int32_t position) {
  return position >= 0 && position < std::ssize(ports) ? ports[position]->name.c_str() : nullptr;
}

int index_of(const Ports& ports, const char* name, const char* role) {
  const std::string_view wanted = name != nullptr ? name : "";
  const auto found = std::ranges::find(ports, wanted, &veery::TensorInfo::name);
  if (found == ports.end()) {
    refuse("the signature has no " + std::string(role) + " '" + std::string(wanted) + "'");
  }
  return (*found)->index;
}

}  // namespace

struct TfLiteSignatureRunner {
  const TfLiteInterpreter& interpreter;
  veery::compat::Subgraph& graph;
  Ports inputs, outputs;
};

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->model().signatures().size());
}

const char* TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter* interpreter,
                                             int32_t position) {
  if (position < 0 || position >= TfLiteInterpreterGetSignatureCount(interpreter)) return nullptr;
  return interpreter->model().signatures()[position].key.c_str();
}

TfLiteSignatureRunner* TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter* interpreter,
                                                           const char* key) {
  return interpreter->reporter().guard_pointer([&] {
    const veery::Model& model = interpreter->model();
    for (const veery::Signature& signature : model.signatures()) {
      if (key != nullptr ? signature.key != key : signature.subgraph != 0) continue;
      return new TfLiteSignatureRunner{
          *interpreter, const_cast<TfLiteInterpreter*>(interpreter)->subgraph(signature),
          by_name(signature.inputs), by_name(signature.outputs)};
    }
    if (key != nullptr) refuse("the model has no signature '" + std::string(key) + "'");
    return new TfLiteSignatureRunner{*interpreter, interpreter->main(), by_name(model.inputs()),
                                     by_name(model.outputs())};
  });
}

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner* runner) {
  return runner->inputs.size();
}

const char* TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner* runner,
                                              int32_t position) {
  return name_at(runner->inputs, position);
}

TfLiteTensor* TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner* runner, const char* name) {
  return runner->graph.reporter().guard_pointer(
      [&] { return &runner->graph.tensor(index_of(runner->inputs, name, "input")); });
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner* runner) {
  return runner->outputs.size();
}

const char* TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner* runner,
                                               int32_t position) {
  return name_at(runner->outputs, position);
}

const TfLiteTensor* TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner* runner,
                                                         const char* name) {
  return runner->graph.reporter().guard_pointer(
      [&] { return &runner->graph.tensor(index_of(runner->outputs, name, "output")); });
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner* runner, const char* name,
                                                    const int* dims, int32_t rank) {
  return runner->graph.reporter().guard([&] {
    runner->graph.resize(index_of(runner->inputs, name, "input"),
                         veery::compat::to_shape(dims, rank), /*strict=*/true);
  });
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner* runner) {
  return runner->graph.reporter().guard([&] { runner->graph.allocate(); });
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner* runner) {
  return runner->graph.reporter().guard([&] { runner->graph.invoke(); });
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner) {
  return TfLiteInterpreterCancel(&runner->interpreter);
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner* runner) { delete runner; }
