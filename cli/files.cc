#include "files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <memory>

namespace veery::cli {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

}  // namespace

std::string read_file(const Path& path) {
  const auto check_size = [&](uintmax_t size) {
    if (size > INT_MAX) refuse("{} is over the limit of 2 GiB", path.string());
  };
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) refuse("cannot open {}: {}", path.string(), std::strerror(errno));
  struct stat status {};
  fstat(fileno(file.get()), &status);
  check_size(status.st_size);
  // A pipe has no size, so this goes on until a read falls short.
  std::string content;
  size_t size = 0;
  for (size_t room = status.st_size + 1; size == content.size(); room = size_t{1} << 16) {
    content.resize(size + room);
    size += std::fread(content.data() + size, 1, room, file.get());
    check_size(size);
  }
  if (std::ferror(file.get()) != 0) {
    refuse("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  if (size == 0) refuse("{} is empty", path.string());
  content.resize(size);
  return content;
}

std::vector<std::string> read_labels(const Path& path) {
  const std::string text = read_file(path);
  return naming(path, [&] { return parse_labels(text); });
}

std::string extension_of(const Path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

void check_output(std::string_view option, const Path& path, std::span<const Path> sources,
                  std::initializer_list<std::string_view> extensions) {
  for (const Path& source : sources) {
    if (std::error_code missing; equivalent(path, source, missing)) {
      refuse("{} {} would overwrite the input {}", option, path.string(), source.string());
    }
  }
  if (std::ranges::count(extensions, extension_of(path)) == 0) {
    std::string list;
    for (const std::string_view extension : extensions) append(list, " or ", extension);
    refuse("{} {} does not end in {}", option, path.string(), list);
  }
  if (exists(path) && !is_regular_file(path)) refuse("{} {} is not a file", option, path.string());
  if (!is_directory(absolute(path).parent_path())) {
    refuse("cannot write {}: its folder does not exist", path.string());
  }
}

void write_file(const Path& path, const std::function<void(std::FILE*)>& write) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) refuse("cannot write {}: {}", path.string(), std::strerror(errno));
  };
  const Path target = weakly_canonical(absolute(path));
  const Path draft = target.parent_path() / fmt::format(".veery-{}.partial", getpid());
  const File file(std::fopen(draft.c_str(), "wbxe"), std::fclose);
  check(file != nullptr);
  try {
    // A file that only its owner could read stays so.
    if (exists(target)) permissions(draft, status(target).permissions());
    write(file.get());
    check(std::fflush(file.get()) == 0 && std::ferror(file.get()) == 0);
    check(fsync(fileno(file.get())) == 0 && std::rename(draft.c_str(), target.c_str()) == 0);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

void write_file(const Path& path, std::string_view content) {
  write_file(path, [&](std::FILE* file) { std::fwrite(content.data(), 1, content.size(), file); });
}

}  // namespace veery::cli
