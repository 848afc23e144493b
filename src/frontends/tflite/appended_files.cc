#include "frontends/tflite/appended_files.h"

#include <cstring>

#include "graph/fail.h"

namespace veery::tflite {
namespace {

// The three records of a zip, without the names and comments that follow each.
constexpr size_t kEndBytes = 22;
constexpr size_t kEntryBytes = 46;
constexpr size_t kHeaderBytes = 30;

template <class T>
T field(std::string_view record, size_t offset) {
  require(offset + sizeof(T) <= record.size(), "the appended zip is damaged");
  T value;
  std::memcpy(&value, record.data() + offset, sizeof(T));
  return value;
}

}  // namespace

AppendedFiles::AppendedFiles(const Constant& model) : size_(model.size()), reader_(model) {
  const size_t tail_start = size_ - std::min(size_, kEndBytes + UINT16_MAX);
  const std::string tail = bytes(tail_start, size_ - tail_start);
  const size_t found = tail.rfind("PK\5\6");
  if (found == std::string::npos || found + kEndBytes > tail.size()) return;
  const std::string_view end = std::string_view(tail).substr(found);
  if (kEndBytes + field<uint16_t>(end, 20) != end.size()) return;  // Weights that look alike.

  const auto directory_size = field<uint32_t>(end, 12);
  const uint64_t directory_start = tail_start + found - directory_size;
  // Offsets count from the model's start, or from the zip's if the two were only concatenated.
  const uint64_t base = directory_start - field<uint32_t>(end, 16);
  const std::string directory = bytes(directory_start, directory_size);
  for (std::string_view entry = directory; !entry.empty();) {
    const size_t name_size = field<uint16_t>(entry, 28);
    const size_t size =
        kEntryBytes + name_size + field<uint16_t>(entry, 30) + field<uint16_t>(entry, 32);
    require(entry.starts_with("PK\1\2") && size <= entry.size(), "the appended zip is damaged");
    members_[std::string(entry.substr(kEntryBytes, name_size))] = {
        base + field<uint32_t>(entry, 42), field<uint32_t>(entry, 20),
        field<uint16_t>(entry, 10) != 0};
    entry.remove_prefix(size);
  }
}

std::vector<std::string> AppendedFiles::names() const {
  std::vector<std::string> names;
  for (const auto& [name, member] : members_) names.push_back(name);
  return names;
}

std::string AppendedFiles::read(const std::string& name) {
  const auto found = members_.find(name);
  if (found == members_.end()) return {};
  const Member& member = found->second;
  require_supported(!member.compressed, "it is compressed; a model's files must be only stored");
  const std::string header = bytes(member.header, kHeaderBytes);
  require(header.starts_with("PK\3\4"), "the appended zip is damaged");
  return bytes(
      member.header + kHeaderBytes + field<uint16_t>(header, 26) + field<uint16_t>(header, 28),
      member.size);
}

std::string AppendedFiles::bytes(uint64_t offset, uint64_t size) {
  require(offset <= size_ && size <= size_ - offset, "the appended zip is damaged");
  return {reinterpret_cast<const char*>(reader_.part(offset, size)), size};
}

}  // namespace veery::tflite
