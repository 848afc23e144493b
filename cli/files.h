// Reads the files that a person names, with errors that say which and why.
#pragma once

#include <filesystem>
#include <string>

namespace veery::cli {

// Refuses an empty file, and one over 2 GiB.
std::string read_file(const std::filesystem::path& path);

}  // namespace veery::cli
