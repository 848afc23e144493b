#include "frontends/tflite/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <system_error>
#include <thread>

#include "graph/fail.h"

namespace veery::tflite {
namespace {

[[noreturn]] void fail_from_errno(std::string_view action) {
  const int code = errno;
  fail(ErrorKind::invalid_argument, "cannot {} the file: {}", action,
       std::generic_category().message(code));
}

class File {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit File(const std::filesystem::path& path)
      : path_(path.string()), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail_from_errno("open");
    fstat(descriptor_, &status_);
    if (static_cast<size_t>(status_.st_size) > Constant::kSmallBytes) outwait_timestamp();
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  const struct stat& status() const { return status_; }

  void read(size_t offset, std::span<std::byte> part) const {
    while (!part.empty()) {
      const ssize_t got = pread(descriptor_, part.data(), part.size(), static_cast<off_t>(offset));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) in_context([&] { return path_; }, [] { fail_from_errno("read"); });
      if (got == 0) break;
      offset += got;
      part = part.subspan(got);
    }
    if (!part.empty() || changed()) {
      fail(ErrorKind::invalid_argument, "{}: the file changed after it was loaded; load it again",
           path_);
    }
  }

 private:
  // Timestamps move in ticks of a few milliseconds. Within the tick of the last write, another
  // write would go unnoticed.
  void outwait_timestamp() const {
    for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
                         now.tv_sec == status_.st_mtim.tv_sec &&
                         now.tv_nsec == status_.st_mtim.tv_nsec;) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  bool changed() const {
    struct stat now {};
    return fstat(descriptor_, &now) != 0 || now.st_size != status_.st_size ||
           now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec;
  }

  std::string path_;
  int descriptor_;
  struct stat status_ {};
};

}  // namespace

Source::Source(std::shared_ptr<const void> owner, std::span<const std::byte> bytes,
               Constant::Read read)
    : owner_(std::move(owner)),
      bytes_(bytes),
      read_(std::make_shared<Constant::Read>(std::move(read))) {}

Source Source::open(const std::filesystem::path& path) {
  const auto file = std::make_shared<File>(path);
  if (!S_ISREG(file->status().st_mode)) {
    fail(ErrorKind::invalid_argument, "this is a {}, not a .tflite file",
         S_ISDIR(file->status().st_mode) ? "directory" : "pipe or device");
  }
  const auto size = static_cast<size_t>(file->status().st_size);
  if (size == 0) return copy_of({});
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file->descriptor(), 0);
  if (start == MAP_FAILED) fail_from_errno("map");
  Source source{std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); }),
                {static_cast<const std::byte*>(start), size},
                [file](size_t offset, std::span<std::byte> part) { file->read(offset, part); }};
  source.folder_ = path.has_parent_path() ? path.parent_path() : ".";
  return source;
}

Source Source::copy_of(std::span<const std::byte> bytes) {
  const auto copy = Constant::copy_of(bytes)->load();
  return {copy, {copy->data(), copy->size()}, [copy](size_t offset, std::span<std::byte> part) {
            std::copy_n(copy->data() + offset, part.size(), part.data());
          }};
}

std::span<const std::byte> Source::range(uint64_t offset, uint64_t size) const {
  require(offset <= bytes_.size() && size <= bytes_.size() - offset,
          "{} bytes at offset {} are past the end of the file, which may be truncated", size,
          offset);
  return bytes_.subspan(offset, size);
}

std::shared_ptr<const Constant> Source::constant(std::span<const std::byte> part) {
  if (part.size() <= Constant::kSmallBytes) {
    charge(part.size());
    return Constant::copy_of(part);
  }
  const size_t start = part.data() - bytes_.data();
  return Constant::readable(part.size(),
                            [read = read_, start](size_t offset, std::span<std::byte> wanted) {
                              (*read)(start + offset, wanted);
                            });
}

void Source::charge(size_t size) {
  const size_t allowed = 16 * bytes_.size() + (size_t{64} << 20);
  charged_ += size;
  if (charged_ > allowed) {
    fail(ErrorKind::limit, "the model's tables unpack to more than {} bytes", allowed);
  }
}

}  // namespace veery::tflite
