#include "subject.h"

#include "hints.h"
#include "terminal.h"

namespace veery::cli {
namespace {

// The main graph's descriptions, in the order in which the entry has those tensors.
std::vector<TensorMetadata> reordered(std::span<const TensorMetadata> known,
                                      std::span<const TensorInfo> main,
                                      std::span<const TensorInfo> entry) {
  std::vector<TensorMetadata> result(entry.size());
  for (size_t i = 0; i < entry.size(); ++i) {
    const size_t own = std::ranges::find(main, entry[i].index, &TensorInfo::index) - main.begin();
    if (own < known.size()) result[i] = known[own];
  }
  return result;
}

Metadata metadata_of(const Model& model, const Signature& entry) {
  Metadata metadata;
  try {
    if (entry.subgraph == 0) metadata = model.metadata();
  } catch (const Error& error) {
    note(fmt::format("ignoring {}", error.what()));
  }
  metadata.inputs = reordered(metadata.inputs, model.inputs(), entry.inputs);
  metadata.outputs = reordered(metadata.outputs, model.outputs(), entry.outputs);
  return metadata;
}

}  // namespace

Subject::Subject(const CommonArguments& common)
    : Subject(Model::load_with(common.model, common.load), common) {}

Subject::Subject(const Model& model, const CommonArguments& common)
    : model(model),
      options(common.options),
      entry(find_entry(model, common.signature)),
      metadata(metadata_of(model, entry)),
      detector(find_detector_outputs(model, entry)) {
  options.threads = common.threads.value_or(1);
  options.hints = parse_hints(model, common.hints);
}

Session Subject::open(const Program& program) const {
  Session session(program);
  return entry.key.empty() ? std::move(session) : session.signature(entry.key);
}

void note_fallbacks(const Program& program) {
  std::vector<Placement> refused = program.placements();
  std::erase_if(refused, [](const Placement& placement) { return placement.reason.empty(); });
  if (refused.empty()) return;
  note(fmt::format("{} fell back, first {} to {} ({}); see `veery explain`",
                   counted(refused.size(), "operator"), refused[0].name, refused[0].backend,
                   refused[0].reason));
}

std::string type_and_shape(const TensorInfo& tensor) {
  std::string sizes;
  for (const int64_t size : tensor.shape_signature) {
    append(sizes, ", ", size < 0 ? "?" : std::to_string(size));
  }
  return fmt::format("{} [{}]", name_of(tensor.type.dtype), sizes);
}

}  // namespace veery::cli
