// Reads a list of class names, one per line, as editors and training scripts save it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace veery::cli {

std::vector<std::string> read_labels(const std::filesystem::path& path);

}  // namespace veery::cli
