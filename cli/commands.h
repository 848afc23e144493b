// The subcommands and their arguments, apart from the parser, which is slow to compile.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "veery/program.h"

namespace veery::cli {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr int kSomeFilesFailed = 3;
constexpr int kInterrupted = 130;

using Path = std::filesystem::path;
using PixelRange = std::pair<float, float>;  // The real values of black and white.

// How pictures and sound become tensors. A folder's results depend on each: see run_identity().
struct InputSettings {
  std::optional<PixelRange> range;
  std::vector<float> mean;
  std::vector<float> deviation;
  std::optional<int> rate;
  std::optional<double> hop;
};

// What is over these is refused, from its header where that tells.
struct InputLimits {
  uint64_t bytes = uint64_t{2} << 30;  // Of a file, and of what it unpacks to.
  int64_t pixels = 200'000'000;
  double seconds = 24 * 3600;  // Of a recording.
};

struct CommonArguments {
  Path model;
  std::string signature;            // Empty for the main graph.
  std::vector<std::string> inputs;  // FILE, NAME=FILE or NAME=NUMBER.
  InputSettings settings;
  InputLimits limits;
  LoadOptions load;
  Options options;  // Its hints come from the next.
  std::vector<std::string> hints;
  std::optional<int> threads;
  bool json = false;
};

enum class Reading { automatic, values, segments, image };

// How outputs become an answer. These too are in run_identity().
struct AnswerSettings {
  std::optional<Path> labels;
  std::optional<int> top;
  float threshold = 0.5F;
  Reading reading = Reading::automatic;
  std::optional<PixelRange> range;
};

struct RunArguments {
  AnswerSettings answer;
  std::optional<Path> output;
};

struct ProfileArguments {
  double seconds = 1;
  int top = 20;
  std::optional<Path> trace;
  std::optional<Path> html;
};

struct CompareArguments {
  std::string against = "reference";
  std::optional<double> tolerance;
};

void run(const CommonArguments& common, const RunArguments& arguments);
// Which of the inputs is a folder, if one is.
std::optional<size_t> find_folder(const CommonArguments& common);
// Returns the exit status.
int run_folder(const CommonArguments& common, const RunArguments& arguments, size_t folder_input);
void bench(const CommonArguments& common, double seconds);

void show_inspection(const CommonArguments& common);
void show_explanation(const CommonArguments& common);
void show_support(const CommonArguments& common);
void show_profile(const CommonArguments& common, const ProfileArguments& arguments);
void show_comparison(const CommonArguments& common, const CompareArguments& arguments);
void show_devices(const CommonArguments& common);

}  // namespace veery::cli
