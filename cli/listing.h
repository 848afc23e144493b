// The files under a folder, and how to tell later whether each has changed.
#pragma once

#include <span>

#include "commands.h"

namespace veery::cli {

inline uint64_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

struct ListedFile {
  std::string relative;
  uint64_t name = 0;     // A hash of the above.
  uint64_t version = 0;  // A hash of its size and time.
};

// Sorted by name. Hidden files, links to folders, pipes and the like are no inputs. What cannot be
// read is listed, so that it is reported.
std::vector<ListedFile> list_files(const Path& folder, std::span<const Path> excluded);

}  // namespace veery::cli
