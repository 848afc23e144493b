// A folder's results, a line for each file, kept so that a later run can go on from any point.
// Each line starts with an id of three parts: the run (model and settings), the file's name, and
// its size and time.
#pragma once

#include <unordered_map>

#include "commands.h"

namespace veery::cli {

// What a line's id says of its file: from the name, the version.
using FileVersions = std::unordered_map<uint64_t, uint64_t>;

std::string result_id(uint64_t run, uint64_t name, uint64_t version);

class ResultsFile {
 public:
  // Refuses, untouched, a file that holds anything but this run's lines or that another process is
  // writing. Drops a last line that was cut short, and the lines of `present` files that changed.
  ResultsFile(Path path, uint64_t run, const FileVersions& present);
  ResultsFile(const ResultsFile&) = delete;
  ResultsFile& operator=(const ResultsFile&) = delete;

  bool has(uint64_t name) const { return finished_.contains(name); }
  // Whole or not at all.
  void append(std::string_view line);

 private:
  void open_and_lock();

  Path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  int64_t size_ = 0;
  FileVersions finished_;
};

}  // namespace veery::cli
