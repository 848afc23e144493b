// The subcommands and their arguments, apart from the parser, which is slow to compile.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "image.h"
#include "veery/program.h"

namespace veery::cli {

struct CommonArguments {
  std::filesystem::path model;
  std::vector<std::filesystem::path> inputs;
  std::optional<PixelRange> range;
  Options options;
  bool json = false;
};

struct RunArguments {
  std::optional<std::filesystem::path> labels;
  std::optional<std::filesystem::path> output;
  int top = 5;
};

void run(const CommonArguments& common, const RunArguments& arguments);
void bench(const CommonArguments& common, double seconds);

}  // namespace veery::cli
