#include "frontends/tflite/appended_files.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "graph/fail.h"

namespace veery::tflite {
namespace {

void check(bool is_intact) { require(is_intact, "the appended zip is damaged"); }

}  // namespace

// The model's bytes as minizip's file.
struct AppendedFiles::Stream {
  ConstantReader reader;
  uint64_t size;
  uint64_t position = 0;
  uint64_t bytes_read = 0;
  std::exception_ptr failure{};  // It must not pass through C.

  static Stream& of(void* opaque) { return *static_cast<Stream*>(opaque); }

  uLong read(void* to, uLong wanted) {
    const uint64_t count = std::min<uint64_t>(wanted, size - position);
    try {
      if (count > 0) std::memcpy(to, reader.part(position, count), count);
    } catch (...) {
      failure = std::current_exception();
      return 0;
    }
    position += count;
    bytes_read += count;
    return count;
  }

  long seek(uint64_t offset, int origin) {
    if (origin != ZLIB_FILEFUNC_SEEK_SET)
      offset += origin == ZLIB_FILEFUNC_SEEK_END ? size : position;
    if (offset > size) return -1;
    position = offset;
    return 0;
  }
};

AppendedFiles::AppendedFiles(const Constant& model)
    : stream_(std::make_unique<Stream>(Stream{ConstantReader(model), model.size()})),
      archive_(nullptr, unzClose) {
  zlib_filefunc64_def functions{
      .zopen64_file = [](void* opaque, const void*, int) { return opaque; },
      .zread_file = [](void* opaque, void*, void* to,
                       uLong size) { return Stream::of(opaque).read(to, size); },
      .ztell64_file = [](void* opaque, void*) -> ZPOS64_T { return Stream::of(opaque).position; },
      .zseek64_file = [](void* opaque, void*, ZPOS64_T offset,
                         int origin) { return Stream::of(opaque).seek(offset, origin); },
      .zclose_file = [](void*, void*) { return 0; },
      .zerror_file = [](void*, void*) { return 1; },  // Asked only after a short read.
      .opaque = stream_.get()};
  archive_.reset(unzOpen2_64("", &functions));
  if (stream_->failure) std::rethrow_exception(stream_->failure);
  if (archive_) read_directory();
}

AppendedFiles::~AppendedFiles() = default;

void AppendedFiles::read_directory() {
  void* archive = archive_.get();
  unz_global_info64 all{};
  unzGetGlobalInfo64(archive, &all);
  for (uint64_t entry = 0; entry < all.number_entry; ++entry) {
    check((entry == 0 ? unzGoToFirstFile(archive) : unzGoToNextFile(archive)) == UNZ_OK);
    std::array<char, 256> name{};
    unzGetCurrentFileInfo64(archive, nullptr, name.data(), name.size() - 1, nullptr, 0, nullptr, 0);
    entries_.emplace(name.data(), unzGetOffset64(archive));
  }
}

std::vector<std::string> AppendedFiles::names() const {
  std::vector<std::string> names;
  for (const auto& entry : entries_) names.push_back(entry.first);
  return names;
}

uint64_t AppendedFiles::bytes_read() const { return stream_->bytes_read; }

std::string AppendedFiles::read(const std::string& name, size_t most_bytes) {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return {};
  void* archive = archive_.get();
  check(unzSetOffset64(archive, entry->second) == UNZ_OK && unzOpenCurrentFile(archive) == UNZ_OK);
  std::string content;
  std::array<char, 1 << 14> part;
  for (int count = 1; count > 0; content.append(part.data(), count)) {
    count = unzReadCurrentFile(archive, part.data(), part.size());
    check(count >= 0);
    if (content.size() + count > most_bytes)
      fail(ErrorKind::limit, "it unpacks to more than {} bytes", most_bytes);
  }
  check(unzCloseCurrentFile(archive) == UNZ_OK);
  return content;
}

}  // namespace veery::tflite
