// Loads a .tflite file, and compiles, resizes and runs it on the CPU and reference backends.
// An input's values are the bytes of its name, repeated, so that they evolve with the model.
#include <unistd.h>

#include <fstream>
#include <list>

#include "fuzz/engine/mutation.h"
#include "graph/types.h"
#include "veery/error.h"
#include "veery/session.h"

namespace veery::fuzz {
namespace {

namespace fs = std::filesystem;

// Any other exception is a finding.
template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Holds the model, and a file for its external buffers.
class Folder {
 public:
  Folder() {
    fs::create_directory(path_);
    std::ofstream(path_ / "weights") << std::string(1 << 16, '\1');
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path_); }

  fs::path save(std::span<const uint8_t> file) const {
    fs::path path = path_ / "model.tflite";
    fs::remove(path);  // Some file systems flush a file that is truncated and rewritten.
    std::ofstream(path).write(reinterpret_cast<const char*>(file.data()), std::ssize(file));
    return path;
  }

 private:
  fs::path path_ = fs::temp_directory_path() / ("veery-fuzz-" + std::to_string(getpid()));
};

// Copies every byte, which the sanitizer checks.
void read(const TensorView& tensor) {
  if (tensor.dtype() != DType::string) return void(Tensor(tensor));
  for (const std::string_view text : tensor.as<const std::string_view>()) void(std::string(text));
}

void fill(Session& session, size_t position, std::string_view name, bool disturb, Dice& dice) {
  const TensorView input = session.input(position);
  if (input.dtype() == DType::string) {
    const Tensor strings(*input.type, input.shape);
    for (auto& each : strings.view().as<std::string_view>())
      each = name.substr(dice.below(name.size() + 1), dice.below(24));
    return session.set_input(position, strings.view());
  }
  Bytes values(name.begin(), name.end());
  tile(values, input.byte_size());
  if (disturb) {
    const size_t width = size_of(input.dtype()) / (is_complex(input.dtype()) ? 2 : 1);
    change_elements(values, width, !is_integer(input.dtype()), dice);
  }
  std::ranges::copy(values, static_cast<uint8_t*>(input.data));
}

// Changes a dimension of one input, and mostly the same of the others.
void resize(Session& session, Dice& dice) {
  const Shape example = session.inputs()[dice.below(session.inputs().size())].shape;
  if (example.rank() == 0) return;
  const auto axis = static_cast<int>(dice.below(example.rank()));
  const int64_t size = dice.dimension(example[axis]);
  for (size_t i = 0; i < session.inputs().size(); ++i) {
    Shape shape = session.inputs()[i].shape;
    if (axis >= shape.rank() || shape[axis] != example[axis] || dice.one_in(8)) continue;
    shape[axis] = size;
    session.resize_input(i, shape);
  }
}

void run(Session& session, const std::vector<TensorInfo>& tensors, bool disturb, Dice& dice) {
  for (size_t i = 0; i < session.inputs().size(); ++i)
    fill(session, i, tensors[session.inputs()[i].index].name, disturb && dice.one_in(2), dice);
  if (dice.one_in(16)) {
    session.profile();
  } else {
    session.run();
  }
  for (size_t i = 0; i < session.outputs().size(); ++i) read(session.output(i));
  if (dice.one_in(8)) read(session.tensor(static_cast<int>(dice.below(tensors.size() + 1))));
}

// A session stays in use after an error.
void use(Session session, const std::vector<TensorInfo>& tensors, Dice& dice) {
  std::list<Bytes> outputs;
  if (succeeds([&] { run(session, tensors, false, dice); }) && dice.one_in(2)) {
    // A write just past the session's own memory would go unnoticed in its slack.
    succeeds([&] {
      std::vector<size_t> sizes;
      for (size_t i = 0; i < session.outputs().size(); ++i)
        sizes.push_back(session.output(i).byte_size());
      for (size_t i = 0; i < sizes.size(); ++i)
        session.bind_output(i, std::as_writable_bytes(std::span(outputs.emplace_back(sizes[i]))));
    });
  }
  if (dice.one_in(16)) session.reset_state();
  if (!session.inputs().empty() && dice.one_in(3)) succeeds([&] { resize(session, dice); });
  succeeds([&] { run(session, tensors, true, dice); });
  session.unbind();
}

void describe(const Model& model) {
  for (int graph = 0; graph < model.subgraph_count(); ++graph) {
    model.operators(graph);
    model.sparse_tensors(graph);
    for (const TensorInfo& tensor : model.tensors(graph)) model.constant(tensor.index, graph);
  }
  Program::support(model, {.backends = {"cpu"}});
}

void compile_and_use(const Model& model, const char* backend, Dice& dice) {
  const Program program(model,
                        {.backends = {backend},
                         .threads = dice.one_in(4) ? 3 : 1,
                         .keep_all_tensors = dice.one_in(12),
                         .precision = dice.one_in(24) ? Precision::bfloat16 : Precision::exact});
  program.placements();
  Session session(program);
  if (!model.signatures().empty()) {
    const Signature& signature = model.signatures()[dice.below(model.signatures().size())];
    // Of several with one key, it is the first.
    const auto first = std::ranges::find(model.signatures(), signature.key, &Signature::key);
    use(session.signature(signature.key), model.tensors(first->subgraph), dice);
  }
  use(std::move(session), model.tensors(), dice);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Folder folder;
  const std::span file(data, size);
  Dice dice(file);
  set_environment(dice);
  succeeds([&] {
    const LoadOptions options{dice.one_in(32) ? ShapeCheck::ignoring_ones : ShapeCheck::none};
    const Model model = dice.one_in(3) ? Model::load_with(folder.save(file), options)
                                       : Model::from_bytes(std::as_bytes(file), options);
    if (dice.one_in(8)) succeeds([&] { describe(model); });
    for (const char* backend : {"cpu", "reference"})
      succeeds([&] { compile_and_use(model, backend, dice); });
  });
  return 0;
}

}  // namespace veery::fuzz
