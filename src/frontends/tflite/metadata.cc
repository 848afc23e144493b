#include <climits>

#include "frontends/tflite/appended_files.h"
#include "frontends/tflite/flat.h"
#include "frontends/tflite/metadata_generated.h"
#include "frontends/tflite/stored_model.h"

namespace veery::tflite {
namespace {

// Tables may share their strings and files, so a small model could otherwise ask for any amount.
constexpr size_t kMaxUnpackedBytes = size_t{64} << 20;
constexpr size_t kBytesToOpenFile = 4096;  // It takes as long as reading these.

class Reader {
 public:
  explicit Reader(const Constant& file) : files_(file) {}

  Metadata read(const metadata::Model& model) {
    Metadata result{copy(model.name()), copy(model.description()), copy(model.version()),
                    copy(model.author()), copy(model.license())};
    result.files = files_.names();
    if (count(model.subgraphs()) == 0) return result;
    result.inputs = read_tensors(model.subgraphs()->Get(0)->inputs());
    result.outputs = read_tensors(model.subgraphs()->Get(0)->outputs());
    return result;
  }

 private:
  void charge(size_t bytes) {
    unpacked_ += bytes;
    if (unpacked_ > kMaxUnpackedBytes) {
      fail(ErrorKind::limit, "it unpacks to more than {} bytes", kMaxUnpackedBytes);
    }
  }

  std::string copy(const flatbuffers::String* string) {
    charge(text(string).size());
    return std::string(text(string));
  }

  std::vector<TensorMetadata> read_tensors(
      const flatbuffers::Vector<flatbuffers::Offset<metadata::Tensor>>* tables) {
    charge(count(tables) * sizeof(TensorMetadata));
    std::vector<TensorMetadata> tensors;
    for (int i = 0; i < count(tables); ++i) {
      const metadata::Tensor& table = *tables->Get(i);
      TensorMetadata& tensor = tensors.emplace_back();
      tensor.name = copy(table.name());
      tensor.description = copy(table.description());
      read_content(or_defaults(table.content()), tensor);
      read_normalization(table, tensor);
      read_labels(table, tensor);
    }
    return tensors;
  }

  static void read_content(const metadata::Content& content, TensorMetadata& tensor) {
    // Content lists the union's members in the same order.
    if (content.properties_type() <= metadata::Properties::MAX) {
      tensor.content = static_cast<Content>(content.properties_type());
    }
    const metadata::Sound& sound = or_defaults(content.properties_as_Sound());
    require(sound.sample_rate() <= INT_MAX && sound.channels() <= INT_MAX,
            "sound cannot have {} channels at {} Hz", sound.channels(), sound.sample_rate());
    tensor.sample_rate = static_cast<int>(sound.sample_rate());
    tensor.channels = static_cast<int>(sound.channels());
  }

  void read_normalization(const metadata::Tensor& table, TensorMetadata& tensor) {
    for (int i = 0; i < count(table.process_units()); ++i) {
      const auto* found = table.process_units()->Get(i)->process_as_Normalization();
      if (found == nullptr) continue;
      charge(sizeof(float) * count(found->mean()) + sizeof(float) * count(found->deviation()));
      tensor.mean = numbers(found->mean());
      tensor.deviation = numbers(found->deviation());
      return;
    }
  }

  std::vector<std::string> labels_in(const std::string& name) {
    const uint64_t read_before = files_.bytes_read();
    const std::string lines = files_.read(name, kMaxUnpackedBytes);
    const auto ends = [](char c) { return c == '\n' || c == '\r'; };
    charge(kBytesToOpenFile + files_.bytes_read() - read_before);
    charge(lines.size() + sizeof(std::string) * std::ranges::count_if(lines, ends));
    return lines.empty() ? std::vector<std::string>() : parse_labels(lines);
  }

  // Files after the first are translations.
  void read_labels(const metadata::Tensor& table, TensorMetadata& tensor) {
    for (int i = 0; i < count(table.files()); ++i) {
      const metadata::File& file = *table.files()->Get(i);
      using enum metadata::FileKind;
      if (file.kind() != AXIS_LABELS && file.kind() != VALUE_LABELS) continue;
      const std::string name = copy(file.name());
      in_context([&] { return name.substr(0, NAME_MAX); },
                 [&] { tensor.labels = labels_in(name); });
      return;
    }
  }

  AppendedFiles files_;
  size_t unpacked_ = 0;
};

}  // namespace

Metadata read_metadata(const StoredModel& stored) {
  if (!stored.metadata) return {};
  const std::shared_ptr<const Buffer> table = stored.metadata->load();
  flatbuffers::Verifier verifier(table->as<uint8_t>(),
                                 std::min<size_t>(table->size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  require(metadata::VerifyModelBuffer(verifier), "its table is damaged");
  return Reader(*stored.file).read(*metadata::GetModel(table->data()));
}

}  // namespace veery::tflite
