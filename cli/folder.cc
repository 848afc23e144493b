// Runs a model on each file of a folder: one program, and a session for each core.
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "files.h"
#include "json.h"
#include "listing.h"
#include "npy.h"
#include "progress.h"
#include "results_file.h"

namespace veery::cli {
namespace {

std::atomic<bool> interrupted = false;

// The files in hand are finished. A second signal ends the process at once.
void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

std::string model_identity(const Model& model, const Path& path) {
  try {
    const std::vector<std::byte> bytes = model.content();
    return std::to_string(hash_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
  }
  // Its weights are in other files.
  std::string hashes = std::to_string(hash_of(read_file(path, UINT64_MAX)));
  for (int subgraph = 0; subgraph < model.subgraph_count(); ++subgraph) {
    for (const TensorInfo& tensor : model.tensors(subgraph)) {
      const std::optional<Tensor> constant = model.constant(tensor.index, subgraph);
      if (constant) hashes += fmt::format(" {}", hash_of(to_npy(constant->view())));
    }
  }
  return hashes;
}

// All that a result depends on besides its own file. The number of threads is not among it.
uint64_t run_identity(const CommonArguments& common, const AnswerSettings& answer,
                      const Program& program, const AnswerReader& reader, const Feed& fixed,
                      const Path& folder) {
  const auto& [range, mean, deviation, rate, hop] = common.settings;
  const auto& [labels, top, threshold, reading, output_range] = answer;
  std::string all =
      fmt::format("{} {} {} {} {} {} {} {} {} {} {}", version(), common.signature,
                  model_identity(program.model(), common.model), canonical(folder).string(),
                  fixed.fingerprint(), static_cast<int>(common.options.precision), rate.value_or(0),
                  hop.value_or(0), top.value_or(0), threshold, static_cast<int>(reading));
  for (const std::optional<PixelRange>& span : {range, output_range}) {
    all += span ? fmt::format("|{} {}", span->first, span->second) : "|";
  }
  for (const float value : mean) all += fmt::format(" -{}", value);
  for (const float value : deviation) all += fmt::format(" /{}", value);
  for (const std::string& label : reader.given_labels()) all += "\n" + label;
  for (const Placement& placement : program.placements()) all += "\t" + placement.backend;
  return hash_of(all);
}

// What the workers share.
struct Batch {
  const Subject& subject;
  const Program& program;
  const AnswerReader& reader;
  const Feed& fixed;
  Path folder;
  uint64_t identity;
  std::span<const ListedFile> items;
  std::optional<ResultsFile>& results;
  Progress progress{items.size(), !results};
  std::atomic<size_t> next = 0;
  std::mutex mutex{};  // For the results, the progress and the fault.
  std::exception_ptr fault{};

  void work() {
    try {
      Session session = subject.open(program);
      for (size_t i = next++; i < items.size() && !interrupted; i = next++) {
        process(session, items[i]);
      }
    } catch (...) {
      next = items.size();
      const std::lock_guard lock(mutex);
      if (!fault) fault = std::current_exception();
    }
  }

  void process(Session& session, const ListedFile& item) {
    const Path path = folder / item.relative;
    Feed feed = fixed;
    Outcome outcome;
    std::string line;
    std::string failure;
    try {
      feed.add_from_folder(path);
      session.reset_state();
      outcome = reader.run(session, feed);
      line = result_line(result_id(identity, item.name, item.version), item.relative, outcome);
    } catch (const Error& error) {
      failure = error.what();
    } catch (const std::bad_alloc&) {
      failure = "out of memory";
    }
    const std::lock_guard lock(mutex);
    if (!failure.empty()) {
      const bool named = failure.find(path.string()) != std::string::npos;
      return progress.count_failure(named ? failure : path.string() + ": " + failure);
    }
    if (results) {
      results->append(line);
    } else {
      fmt::print("{}", line);
    }
    if (progress.succeeded == 0) {  // What is done to one file is done to all.
      progress.clear();
      note_all(feed.notes);
      note_all(outcome.answer.notes);
    }
    if (!feed.warnings.empty()) progress.clear();
    note_all(feed.warnings);
    progress.count_success();
  }
};

}  // namespace

int run_folder(const CommonArguments& common, const RunArguments& arguments, size_t folder_input) {
  const Path folder = InputArgument(common.inputs[folder_input]).value;
  std::vector<Path> own_files = sources_of(common, arguments.answer.labels);
  if (arguments.output) {
    check_output("--output", *arguments.output, own_files, {".jsonl"});
    own_files.push_back(*arguments.output);
  }
  Subject subject(common);
  subject.options.threads = 1;
  const Program program(subject.model, subject.options);
  const AnswerReader reader(subject, arguments.answer, common.limits);
  const Feed fixed(subject, common, folder_input);
  const uint64_t identity = run_identity(common, arguments.answer, program, reader, fixed, folder);

  std::vector<ListedFile> items = list_files(folder, own_files);
  const size_t listed = items.size();
  if (listed == 0) refuse("the directory {} has no files", folder.string());
  std::optional<ResultsFile> results;
  if (arguments.output) {
    FileVersions present;
    for (const ListedFile& item : items) present[item.name] = item.version;
    results.emplace(*arguments.output, identity, present);
    std::erase_if(items, [&](const ListedFile& item) { return results->has(item.name); });
  }
  fixed.note_all();
  note_fallbacks(program);
  if (items.size() < listed) {
    note(fmt::format("{} of {} are done already", listed - items.size(), counted(listed, "file")));
  }
  if (items.empty()) return 0;

  Batch batch{subject, program, reader, fixed, folder, identity, items, results};
  stop_on_signals();
  {
    const size_t workers = std::min<size_t>(common.threads.value_or(usable_cores()), items.size());
    std::vector<std::jthread> others;
    while (others.size() + 1 < workers) others.emplace_back([&] { batch.work(); });
    batch.work();
  }
  batch.progress.clear();
  if (batch.fault) std::rethrow_exception(batch.fault);
  if (interrupted) {
    note("interrupted after " + batch.progress.summary() +
         (results ? "; the same command goes on from here" : ""));
    return kInterrupted;
  }
  note(batch.progress.summary());
  return batch.progress.failed > 0 ? kSomeFilesFailed : 0;
}

}  // namespace veery::cli
