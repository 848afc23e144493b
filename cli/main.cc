#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>

#include "commands.h"
#include "terminal.h"

namespace veery::cli {
namespace {

constexpr int kMaxThreads = 256;
constexpr const char* kInputGroup = "Pictures and sound";
constexpr const char* kPlacementGroup = "Placement";
constexpr const char* kLimitGroup = "Limits";

struct Arguments {
  CommonArguments common;
  RunArguments run;
  ProfileArguments profile;
  CompareArguments compare;
  double bench_seconds = 2;
  bool support = false;
  int status = 0;
};

template <class Choice>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Choice& choice,
                        const std::map<std::string, Choice>& choices, const std::string& help) {
  const auto choose = [&choice, choices](const std::string& word) { choice = choices.at(word); };
  std::string words;
  for (const auto& entry : choices) append(words, "|", entry.first);
  return command.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(words);
}

// The help leaves the range out, and the error for a number outside it states it.
template <class T>
CLI::Validator within(T least, T most) {
  const CLI::Range range(least, most);
  return {[range](const std::string& text) {
            const bool is_nan = std::isnan(std::strtod(text.c_str(), nullptr));
            return is_nan ? text + " is not a number" : range(text);
          },
          ""};
}

template <class Bytes>
CLI::Option* add_bytes(CLI::App& command, const std::string& name, Bytes& bytes,
                       const std::string& help) {
  return command.add_option(name, bytes, help)
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE");
}

// It may be written as 1e9, or inf.
CLI::Option* add_count(CLI::App& command, const std::string& name, std::optional<uint64_t>& count,
                       const std::string& help) {
  const auto set = [&count](double given) {
    count = given < 0x1p64 ? static_cast<uint64_t>(given) : UINT64_MAX;
  };
  return command.add_option_function<double>(name, set, help)
      ->check(within(0.0, HUGE_VAL))
      ->type_name("N");
}

CLI::Option* add_range(CLI::App& command, const std::string& name, std::optional<PixelRange>& range,
                       const std::string& help) {
  const auto set = [&range, name](const PixelRange& given) {
    if (!std::isfinite(given.second - given.first) || given.first == given.second) {
      throw CLI::ValidationError(name + " needs two different, finite numbers");
    }
    range = given;
  };
  return command.add_option_function<PixelRange>(name, set, help)
      ->delimiter(',')
      ->type_name("LOW,HIGH");
}

template <class T>
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<T>& list,
                      const std::string& form, const std::string& help) {
  return command.add_option(name, list, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name(form);
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help,
                      const std::string& examples, CommonArguments& common) {
  CLI::App& command = *app.add_subcommand(name, help)->footer("Examples:\n" + examples);
  command.add_flag("--json", common.json, "Print the result as JSON");
  return command;
}

void add_model(CLI::App& command, CommonArguments& common) {
  command.add_option("model", common.model, "A .tflite file")->required()->type_name("");
  add_choice(command, "--check-shapes", common.load.check_shapes,
             {{"exact", ShapeCheck::exact}, {"ignoring-ones", ShapeCheck::ignoring_ones}},
             "Refuse a model whose stated shapes are not the inferred ones");
}

void add_plugins(CLI::App& command, Options& options) {
  command.add_option("--plugin", options.plugins, "Load a backend from this shared library")
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->group(kPlacementGroup);
}

void add_placement(CLI::App& command, CommonArguments& common) {
  Options& options = common.options;
  for (CLI::Option* option : {
           add_list(command, "--backend", options.backends, "A,B",
                    "Backends in order of preference (default: $VEERY_BACKENDS, or cpu)"),
           add_list(command, "--hint", common.hints, "OPERATOR=BACKEND",
                    "Ask that backend first for operator 7, 3-9, CONV_2D, or 1:7 of subgraph 1"),
           command.add_flag("--strict", options.strict, "Refuse the model rather than fall back"),
           command.add_flag_callback(
               "--no-import", [&options] { options.allow_import = false; },
               "Copy tensors between backends, even where they could share memory"),
           add_choice(command, "--precision", options.precision,
                      {{"exact", Precision::exact},
                       {"bfloat16", Precision::bfloat16},
                       {"float16", Precision::float16}},
                      "Trade float accuracy for speed, where a backend has that arithmetic"),
           command
               .add_option("--threads", common.threads,
                           "Threads to compute with (default: 1, or every core for a folder)")
               ->check(within(1, kMaxThreads)),
       }) {
    option->group(kPlacementGroup);
  }
  add_plugins(command, options);
}

void add_limits(CLI::App& command, Limits& model, InputLimits& limits) {
  for (CLI::Option* option : {
           add_bytes(command, "--max-memory", model.max_memory,
                     "Of the model's weights and tensors (default: 4GiB and 16 times its file)"),
           add_count(command, "--max-operations", model.max_operations,
                     "Of one run (default: 1e12, and more for a large file)"),
           add_count(command, "--max-loop-rounds", model.max_loop_rounds,
                     "Of one run (default: 1e7)"),
           add_count(command, "--max-subgraph-depth", model.max_subgraph_depth,
                     "Of nested calls (default: 64)"),
           add_bytes(command, "--max-input-size", limits.bytes,
                     "Of an input file, and of what it unpacks to (default: 2GiB)"),
           command.add_option("--max-pixels", limits.pixels, "Of a picture")
               ->capture_default_str()
               ->check(within<int64_t>(1, INT32_MAX / 4)),
           command.add_option("--max-duration", limits.seconds, "Of a recording, in seconds")
               ->capture_default_str()
               ->check(within(0.0, 1e9)),
       }) {
    option->group(kLimitGroup);
  }
}

// For the commands that run the model.
void add_running(CLI::App& command, CommonArguments& common) {
  add_model(command, common);
  command
      .add_option("inputs", common.inputs,
                  "Pictures, sound, .npy or .npz files: in order, or as NAME=FILE or NAME=NUMBER")
      ->type_name("");
  command.add_option("--signature", common.signature, "Run this signature, not the main graph")
      ->type_name("KEY");
  InputSettings& settings = common.settings;
  CLI::Option* range = add_range(command, "--range", settings.range,
                                 "The values that black and white become, such as 0,1");
  for (CLI::Option* option : {
           range,
           add_list(command, "--mean", settings.mean, "R,G,B",
                    "Subtract this from pixels, which are 0 to 255")
               ->excludes(range),
           add_list(command, "--std", settings.deviation, "R,G,B", "Then divide them by this")
               ->excludes(range),
           command.add_option("--rate", settings.rate, "The sample rate that the model wants")
               ->check(within(1'000, 768'000)),
       }) {
    option->group(kInputGroup);
  }
  add_placement(command, common);
  add_limits(command, common.options.limits, common.limits);
}

void add_run(CLI::App& app, Arguments& all) {
  CLI::App& command =
      add_command(app, "run", "Run a model on files or a folder, and say the answer",
                  "  veery run classifier.tflite photo.jpg\n"
                  "  veery run detector.tflite photo.jpg --output boxes.png\n"
                  "  veery run classifier.tflite photos/ --output results.jsonl",
                  all.common);
  add_running(command, all.common);
  command
      .add_option("--hop", all.common.settings.hop,
                  "Seconds from one window of sound to the next (default: its length)")
      ->check(within(1e-6, 86'400.0))
      ->group(kInputGroup);
  AnswerSettings& answer = all.run.answer;
  command
      .add_option("--output", all.run.output,
                  "Save the answer as .png or .jpg, the tensors as .npz, or a folder's as .jsonl")
      ->type_name("FILE");
  command.add_option("--labels", answer.labels, "One label per line, in place of the model's own")
      ->type_name("FILE");
  command.add_option("--top", answer.top, "How many of the highest scores (default: 5; sound: 3)")
      ->check(within(1, 1'000'000));
  command.add_option("--threshold", answer.threshold, "The least score of a box or a mask's pixel")
      ->capture_default_str();
  add_choice(
      command, "--as", answer.reading,
      {{"values", Reading::values}, {"segments", Reading::segments}, {"image", Reading::image}},
      "What the output is, where its shape misleads");
  add_range(command, "--output-range", answer.range, "Black and white in an output image");
  command.callback([&] {
    if (const std::optional<size_t> folder = find_folder(all.common)) {
      all.status = run_folder(all.common, all.run, *folder);
    } else {
      run(all.common, all.run);
    }
  });
}

void add_seconds(CLI::App& command, double& seconds) {
  command.add_option("--seconds", seconds, "How long to measure")
      ->capture_default_str()
      ->check(within(0.0, 3600.0));
}

void add_bench(CLI::App& app, Arguments& all) {
  CLI::App& command = add_command(app, "bench", "Measure load time, latency and memory",
                                  "  veery bench model.tflite --threads 4", all.common);
  add_running(command, all.common);
  add_seconds(command, all.bench_seconds);
  command.callback([&] { bench(all.common, all.bench_seconds); });
}

void add_inspect(CLI::App& app, Arguments& all) {
  CLI::App& command =
      add_command(app, "inspect", "Show what a model takes, gives and holds, even if it cannot run",
                  "  veery inspect model.tflite", all.common);
  add_model(command, all.common);
  command.callback([&] { show_inspection(all.common); });
}

void add_explain(CLI::App& app, Arguments& all) {
  CLI::App& command = add_command(app, "explain", "Show where each operator runs, and why",
                                  "  veery explain model.tflite\n"
                                  "  veery explain model.tflite --backend opencl,cpu --support",
                                  all.common);
  add_running(command, all.common);
  command.add_flag("--support", all.support,
                   "Only ask each backend about each operator; compile and run nothing");
  command.callback([&] { (all.support ? show_support : show_explanation)(all.common); });
}

void add_profile(CLI::App& app, Arguments& all) {
  CLI::App& command = add_command(app, "profile", "Time each step of a run, the slowest first",
                                  "  veery profile model.tflite --html profile.html", all.common);
  add_running(command, all.common);
  ProfileArguments& profile = all.profile;
  add_seconds(command, profile.seconds);
  command.add_option("--top", profile.top, "How many of the slowest steps to print")
      ->capture_default_str()
      ->check(within(1, 1'000'000));
  command.add_option("--trace", profile.trace, "Write a trace for Perfetto")->type_name("F.json");
  command.add_option("--html", profile.html, "Write a page with the graph, a table and memory")
      ->type_name("F.html");
  command.callback([&] { show_profile(all.common, all.profile); });
}

void add_compare(CLI::App& app, Arguments& all) {
  CLI::App& command = add_command(app, "compare", "Find the first tensor at which two runs differ",
                                  "  veery compare model.tflite photo.jpg --against reference\n"
                                  "  veery compare int8.tflite photo.jpg --against float.tflite\n"
                                  "  veery compare model.tflite --against litert.npz",
                                  all.common);
  add_running(command, all.common);
  command
      .add_option("--against", all.compare.against,
                  "A backend, another .tflite file, or an .npz from "
                  "veery.analysis.save_litert_tensors")
      ->capture_default_str()
      ->type_name("OTHER");
  command.add_option(
      "--tolerance", all.compare.tolerance,
      "The relative error allowed (default: 1e-4; quantized: 0.03; one of each: 0.1)");
  command.callback([&] { show_comparison(all.common, all.compare); });
}

void add_devices(CLI::App& app, Arguments& all) {
  CLI::App& command = add_command(app, "devices", "Show the processor and the backends here",
                                  "  veery devices", all.common);
  add_plugins(command, all.common.options);
  command.callback([&] { show_devices(all.common); });
}

int dispatch(int argc, char** argv) {
  Arguments all;
  CLI::App app("Runs and examines .tflite networks.", "veery");
  app.set_version_flag("--version", "veery " + std::string(version()));
  app.require_subcommand(0, 1);
  for (const auto add :
       {add_run, add_inspect, add_explain, add_profile, add_compare, add_bench, add_devices}) {
    add(app, all);
  }
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("a subcommand, such as run,");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    note("error: " + std::string(error.what()) + " (see veery --help)");
    return kBadUsage;
  }
  if (std::fflush(stdout) != 0) refuse("cannot write to standard output");
  return all.status;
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
