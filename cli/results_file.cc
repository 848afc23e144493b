#include "results_file.h"

#include <sys/file.h>
#include <unistd.h>

#include <charconv>
#include <cstring>
#include <fstream>

#include "files.h"

namespace veery::cli {
namespace {

constexpr std::string_view kOpening = R"({"id":")";
constexpr size_t kDigits = 16;
constexpr size_t kIdEnd = kOpening.size() + 3 * kDigits + 2;

struct Id {
  uint64_t run = 0;
  uint64_t name = 0;
  uint64_t version = 0;
};

std::optional<Id> id_of(std::string_view line) {
  if (line.size() < kIdEnd || !line.starts_with(kOpening)) return std::nullopt;
  Id id;
  const char* digits = line.data() + kOpening.size();
  for (uint64_t* part : {&id.run, &id.name, &id.version}) {
    if (std::from_chars(digits, digits + kDigits, *part, 16).ptr != digits + kDigits) {
      return std::nullopt;
    }
    digits += kDigits + 1;
  }
  return id;
}

// Gives `take` each whole line, and returns their size with the line ends.
int64_t read_lines(const Path& path, uint64_t run,
                   const std::function<void(const Id&, std::string_view)>& take) {
  const std::string opening = fmt::format("{}{:016x}", kOpening, run);
  std::ifstream file(path, std::ios::binary);
  int64_t size = 0;
  std::string line;
  for (size_t number = 1; std::getline(file, line); ++number) {
    const std::optional<Id> id = id_of(line);
    if (id && id->run != run) {
      refuse(
          "{} holds the results of another model, folder or settings; name another --output, "
          "or delete it",
          path.string());
    }
    const bool begun = line.starts_with(opening) || (number > 1 && opening.starts_with(line));
    if (file.eof() && begun && line.find('\r') == std::string::npos) break;  // Cut short.
    size += std::ssize(line) + 1;
    // An editor may have changed the line ends, or added blank lines.
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (line.empty() && number > 1 && !file.eof()) continue;
    if (!id || file.eof() || !line.ends_with('}')) {
      refuse(
          "line {} of {} is not a result of this command, so the file is left as it is; name "
          "another --output",
          number, path.string());
    }
    take(*id, line);
  }
  if (!file.is_open() || file.bad())
    refuse("cannot read {}: {}", path.string(), std::strerror(errno));
  return size;
}

}  // namespace

std::string result_id(uint64_t run, uint64_t name, uint64_t version) {
  return fmt::format("{:016x}-{:016x}-{:016x}", run, name, version);
}

ResultsFile::ResultsFile(Path path, uint64_t run, const FileVersions& present)
    : path_(std::move(path)) {
  const auto is_stale = [&](const Id& id) {
    const auto found = present.find(id.name);
    return found != present.end() && found->second != id.version;
  };
  open_and_lock();
  bool any_stale = false;
  size_ = read_lines(path_, run, [&](const Id& id, std::string_view) {
    if (is_stale(id)) {
      any_stale = true;
    } else {
      finished_[id.name] = id.version;
    }
  });
  if (!any_stale) {
    resize_file(path_, size_);
    return;
  }
  write_file(path_, [&](std::FILE* fresh) {
    read_lines(path_, run, [&](const Id& id, std::string_view line) {
      if (!is_stale(id)) fmt::print(fresh, "{}\n", line);
    });
  });
  size_ = static_cast<int64_t>(file_size(path_));
  open_and_lock();
}

void ResultsFile::open_and_lock() {
  file_.reset(std::fopen(path_.c_str(), "abe"));
  if (!file_) refuse("cannot write {}: {}", path_.string(), std::strerror(errno));
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    refuse("another run is writing {}", path_.string());
  }
}

void ResultsFile::append(std::string_view line) {
  const int descriptor = fileno(file_.get());
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(descriptor, rest.data(), rest.size());
    if (written < 0) {
      const std::string cause = std::strerror(errno);
      std::ignore = ftruncate(descriptor, size_);
      refuse("cannot write {}: {}", path_.string(), cause);
    }
    rest.remove_prefix(written);
  }
  size_ += std::ssize(line);
}

}  // namespace veery::cli
