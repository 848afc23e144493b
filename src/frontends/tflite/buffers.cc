#include "frontends/tflite/buffers.h"

#include <algorithm>
#include <climits>

namespace veery::tflite {
namespace {

namespace fs = std::filesystem;

// A model must not be able to put any file that its user can read into an output.
fs::path path_inside(const fs::path& folder, std::string_view name) {
  require(!name.empty() && name.size() < PATH_MAX && name.find('\0') == std::string_view::npos,
          "this is not a file name");
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  fs::path path = error ? root : fs::weakly_canonical(root / name, error);
  // Past a part that is missing, `..` is only struck out, and what follows may still be a link.
  if (!error && fs::exists(path, error)) path = fs::canonical(path, error);
  if (error) fail(ErrorKind::invalid_argument, "cannot find the file: {}", error.message());
  require(std::ranges::mismatch(root, path).in1 == root.end(),
          "the file is outside the model's folder; copy it there");
  return path;
}

}  // namespace

Buffers::Buffers(const schema::Model& model, Source& source) : model_(model), source_(source) {
  for (int i = 0; i < count(model.external_buffers()); ++i) {
    const schema::ExternalBuffer* buffer = model.external_buffers()->Get(i);
    external_.emplace(buffer->id(), buffer);
  }
}

std::span<const std::byte> Buffers::bytes(uint32_t buffer) const {
  const schema::Buffer& table = entry(model_.buffers(), buffer, "buffer");
  return table.offset() > 1 ? source_.range(table.offset(), table.size()) : bytes_of(table.data());
}

size_t Buffers::file_bytes() const {
  size_t total = source_.bytes().size();
  for (const auto& [path, file] : files_) total += file.bytes().size();
  return total;
}

StoredBytes Buffers::of(const schema::Tensor& tensor) {
  if (tensor.external_buffer() != 0) return external(tensor.external_buffer());
  if (tensor.buffer() == 0) return {source_, {}};
  return {source_, bytes(tensor.buffer())};
}

StoredBytes Buffers::external(uint32_t id) {
  const auto found = external_.find(id);
  require(found != external_.end(), "external buffer {} does not exist", id);
  const schema::ExternalBuffer& buffer = *found->second;
  const std::string_view packing = text(buffer.packing()).substr(0, 64);
  require_supported(packing.empty() || packing == "unpacked",
                    "external data with the packing \"{}\" is not supported", packing);
  Source& file = file_of_group(buffer.group());
  require(buffer.length() > 0, "external buffer {} is empty", id);
  return {file, file.range(buffer.offset(), buffer.length())};
}

Source& Buffers::file_of_group(uint32_t group) {
  Source*& file = groups_[group];
  if (file != nullptr) return *file;
  const std::string_view name =
      text(entry(model_.external_buffer_groups(), group, "external buffer group").name());
  in_context([&] { return fmt::format("its data in \"{}\"", name.substr(0, NAME_MAX)); },
             [&] {
               require_supported(!source_.folder().empty(),
                                 "a model with external data must be loaded from its path");
               const fs::path path = path_inside(source_.folder(), name);
               if (!files_.contains(path)) files_.emplace(path, Source::open(path));
               file = &files_.at(path);
             });
  return *file;
}

}  // namespace veery::tflite
