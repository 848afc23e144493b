// Reads the files that a person names, with errors that say which and why.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "terminal.h"

namespace veery::cli {

// Refuses an empty file, and one over 2 GiB.
std::string read_file(const std::filesystem::path& path);
std::vector<std::string> read_labels(const std::filesystem::path& path);

// Calls `action`, and puts the path in front of the message of any error from it.
template <class Action>
auto naming(const std::filesystem::path& path, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    refuse("{}: {}", path.string(), error.what());
  }
}

}  // namespace veery::cli
