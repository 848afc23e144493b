#include "files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

namespace veery::cli {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

struct Descriptor {
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  int number;
};

}  // namespace

void refuse_bytes(std::string_view subject, uint64_t max_bytes) {
  refuse("{} over the limit of {} bytes (--max-input-size changes it)", subject, max_bytes);
}

std::string read_file(const Path& path, uint64_t max_bytes) {
  const auto check_size = [&](uint64_t size) {
    if (size > max_bytes) refuse_bytes(path.string() + " is", max_bytes);
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.number < 0 || fstat(file.number, &status) != 0) {
    refuse("cannot open {}: {}", path.string(), std::strerror(errno));
  }
  check_size(status.st_size);
  // A pipe has no size, and is read until it ends.
  std::string content(status.st_size + 1, '\0');
  for (int64_t size = 0;;) {
    if (size == std::ssize(content)) content.resize(size + (1 << 16));
    const ssize_t count = read(file.number, &content[size], content.size() - size);
    if (count < 0) refuse("cannot read {}: {}", path.string(), std::strerror(errno));
    check_size(size += count);
    if (count > 0 && size != status.st_size) continue;
    if (size == 0) refuse("{} is empty", path.string());
    content.resize(size);
    return content;
  }
}

std::vector<std::string> read_labels(const Path& path, uint64_t max_bytes) {
  const std::string text = read_file(path, max_bytes);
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
