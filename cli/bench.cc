#include <fstream>
#include <map>

#include "commands.h"
#include "inputs.h"
#include "json.h"
#include "measure.h"
#include "terminal.h"

namespace veery::cli {
namespace {

constexpr std::string_view kReference = "reference";
constexpr double kWarmUpShare = 0.1;
constexpr size_t kMaxRuns = 1'000'000;

// Runs at least once. The times are sorted.
std::vector<double> time_runs(Session& session, double seconds) {
  std::vector<double> times;
  const Stopwatch total;
  do {
    const Stopwatch one;
    session.run();
    times.push_back(one.milliseconds());
  } while (total.milliseconds() < seconds * 1000 && times.size() < kMaxRuns);
  std::ranges::sort(times);
  return times;
}

double reference_share(Session& session) {
  double total = 0;
  double reference = 0;
  for (const StepProfile& step : session.profile()) {
    total += step.seconds;
    if (step.backend == kReference) reference += step.seconds;
  }
  return total > 0 ? reference / total : 0;
}

// getrusage would count the peak of the process that started this one.
size_t peak_process_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  size_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

void print_fallbacks(const Measurement& measurement) {
  if (measurement.fallbacks.empty()) return;
  const size_t total = measurement.fallbacks.size();
  fmt::print("fallback  {} operator{} on the reference backend, {:.1f}% of the time\n", total,
             total == 1 ? "" : "s", 100 * measurement.reference_share);
  std::map<std::string, int> kinds;
  for (const Placement& placement : measurement.fallbacks) {
    ++kinds[placement.name + ": " + placement.reason];
  }
  for (const auto& [kind, count] : kinds) fmt::print("          {} x {}\n", count, printable(kind));
}

void print_measurement(const Measurement& measurement) {
  const auto megabytes = [](size_t bytes) { return static_cast<double>(bytes) / 1e6; };
  fmt::print("cpu       {}, {} thread{}\n", cpu_tier(), measurement.threads,
             measurement.threads == 1 ? "" : "s");
  fmt::print("load      {:.4g} ms, then {:.4g} ms for the first run\n", measurement.load_ms,
             measurement.first_run_ms);
  fmt::print("latency   median {:.4g} ms, p90 {:.4g} ms, over {} runs\n", measurement.median_ms,
             measurement.p90_ms, measurement.runs);
  fmt::print("memory    {:.2f} MB for the session's tensors, {:.1f} MB peak for the process\n",
             megabytes(measurement.session_bytes), megabytes(measurement.peak_process_bytes));
  print_fallbacks(measurement);
}

}  // namespace

void bench(const CommonArguments& common, double seconds) {
  const Stopwatch loading;
  const Subject subject(common);
  const Program program(subject.model, subject.options);
  Session session = subject.open(program);
  Measurement measurement{.threads = std::min(subject.options.threads, usable_cores()),
                          .load_ms = loading.milliseconds()};
  Feed feed(subject, common);
  const std::vector<Tensor> inputs = feed.tensors();
  for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i].view());
  measurement.first_run_ms = time_runs(session, 0).front();
  measurement.session_bytes = session.memory_bytes();
  measurement.peak_process_bytes = peak_process_bytes();  // Before the list of times adds to it.

  time_runs(session, seconds * kWarmUpShare);
  const std::vector<double> times = time_runs(session, seconds);
  measurement.runs = times.size();
  measurement.median_ms = times[times.size() / 2];
  measurement.p90_ms = times[times.size() * 9 / 10];
  measurement.reference_share = reference_share(session);
  for (const Placement& placement : program.placements()) {
    if (placement.backend == kReference && !placement.reason.empty()) {
      measurement.fallbacks.push_back(placement);
    }
  }

  feed.note_all();
  if (common.json) {
    print_json(measurement);
  } else {
    print_measurement(measurement);
  }
}

}  // namespace veery::cli
