#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>

#include "commands.h"
#include "terminal.h"

namespace veery::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr int kMaxThreads = 256;

void add_common(CLI::App& command, CommonArguments& common) {
  command.add_option("model", common.model, "A .tflite file")->required();
  command.add_option("inputs", common.inputs, "An image or .npy file for each input, in order");
  command
      .add_option_function<PixelRange>(
          "--range", [&](const PixelRange& range) { common.range = range; },
          "The values that black and white become, such as 0,1")
      ->delimiter(',')
      ->type_name("LOW,HIGH");
  command
      .add_option("--backend", common.options.backends,
                  "Backends in order of preference (default: $VEERY_BACKENDS, or cpu)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
  command.add_flag_callback(
      "--bfloat16", [&common] { common.options.precision = Precision::bfloat16; },
      "Round the factors of float products to bfloat16: faster, less exact");
  command.add_option("--threads", common.options.threads, "Threads to compute with")
      ->capture_default_str()
      ->check(CLI::Range(1, kMaxThreads));
  command.add_flag("--json", common.json, "Print the result as JSON");
}

void add_run(CLI::App& app, CommonArguments& common, RunArguments& arguments) {
  CLI::App& command = *app.add_subcommand("run", "Run a model once and print its outputs");
  add_common(command, common);
  command.add_option("--labels", arguments.labels, "A text file with one label per line")
      ->type_name("FILE");
  command.add_option("--top", arguments.top, "How many of the highest scores to print")
      ->capture_default_str()
      ->check(CLI::Range(1, 1'000'000));
  command.add_option("--output", arguments.output, "Save all outputs for numpy")
      ->type_name("F.npz");
  command.callback([&] { run(common, arguments); });
}

void add_bench(CLI::App& app, CommonArguments& common, double& seconds) {
  CLI::App& command = *app.add_subcommand("bench", "Measure load time, latency and memory");
  add_common(command, common);
  command.add_option("--seconds", seconds, "How long to measure")
      ->capture_default_str()
      ->check(CLI::Range(0.0, 3600.0));
  command.callback([&] { bench(common, seconds); });
}

int dispatch(int argc, char** argv) {
  CommonArguments common;
  RunArguments run_arguments;
  double seconds = 2;
  CLI::App app("Runs .tflite networks.", "veery");
  app.set_version_flag("--version", "veery " + std::string(version()));
  app.require_subcommand(0, 1);
  add_run(app, common, run_arguments);
  add_bench(app, common, seconds);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("a subcommand, run or bench,");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    note("error: " + std::string(error.what()) + " (see veery --help)");
    return kBadUsage;
  }
  if (std::fflush(stdout) != 0) refuse("cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace veery::cli

int main(int argc, char** argv) {
  try {
    return veery::cli::dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    veery::cli::note("error: out of memory");
  } catch (const std::exception& error) {
    veery::cli::note("error: " + std::string(error.what()));
  }
  return veery::cli::kFailure;
}
