#include "files.h"

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <fstream>

#include "terminal.h"
#include "veery/metadata.h"

namespace veery::cli {

std::string read_file(const std::filesystem::path& path) {
  const auto check_size = [&](uintmax_t size) {
    if (size > INT_MAX) refuse("{} is over the limit of 2 GiB", path.string());
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("cannot open {}: {}", path.string(), std::strerror(errno));
  if (is_regular_file(path)) check_size(file_size(path));
  // In chunks, since a pipe has no size.
  std::string content;
  std::array<char, 1 << 16> chunk{};
  while (file.read(chunk.data(), chunk.size()).gcount() > 0) {
    content.append(chunk.data(), file.gcount());
    check_size(content.size());
  }
  if (file.bad()) refuse("cannot read {}: {}", path.string(), std::strerror(errno));
  if (content.empty()) refuse("{} is empty", path.string());
  return content;
}

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  return naming(path, [&] { return parse_labels(text); });
}

}  // namespace veery::cli
