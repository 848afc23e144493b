// A run's results, and the three forms that they leave in: text, JSON and an .npz file.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "veery/session.h"

namespace veery::cli {

struct Score {
  int64_t index = 0;
  float value = 0;
  std::string label{};  // Empty without labels.
};

struct Output {
  std::string name;
  TensorView tensor;
  // If it holds a list of scores for each item of the batch: the highest of each, in order.
  std::vector<std::vector<Score>> top{};
};

// The labels, if there are any, go to each output with as many scores; one must have.
std::vector<Output> collect_outputs(Session& session, std::span<const std::string> labels, int top);

void print_text(std::span<const Output> outputs);

// Refuses a path whose writing would lose something, or give a file with the wrong extension.
void check_npz_path(const std::filesystem::path& path,
                    std::span<const std::filesystem::path> sources);
// Writes the file whole or not at all.
void write_npz(const std::filesystem::path& path, std::span<const Output> outputs);

}  // namespace veery::cli
