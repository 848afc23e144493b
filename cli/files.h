// Reads and writes the files that a person names, with errors that say which and why.
#pragma once

#include <cstdio>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "commands.h"
#include "terminal.h"

namespace veery::cli {

// Refuses an empty file.
std::string read_file(const Path& path, uint64_t max_bytes);
std::vector<std::string> read_labels(const Path& path, uint64_t max_bytes);
[[noreturn]] void refuse_bytes(std::string_view subject, uint64_t max_bytes);

std::string extension_of(const Path& path);  // In lower case.

// Refuses a path whose writing would lose one of the `sources`, or whose extension is not listed.
void check_output(std::string_view option, const Path& path, std::span<const Path> sources,
                  std::initializer_list<std::string_view> extensions);
// Whole or not at all.
void write_file(const Path& path, const std::function<void(std::FILE*)>& write);
void write_file(const Path& path, std::string_view content);

// Calls `action`, and puts the path in front of the message of any error from it.
template <class Action>
auto naming(const Path& path, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    refuse("{}: {}", path.string(), error.what());
  }
}

}  // namespace veery::cli
