// Prints the slowest steps of a run, and writes its trace and page.
#include <numeric>

#include "files.h"
#include "hints.h"
#include "inputs.h"
#include "table.h"

namespace veery::cli {
namespace {

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }
std::string milliseconds(double seconds) { return fmt::format("{:.4f}", seconds * 1e3); }

// "0-4 CONV_2D x3, ADD x2"
std::string members_of(std::span<const Explanation::Operator* const> members,
                       const StepProfile& step) {
  if (members.empty()) return step.kernel;
  std::vector<std::pair<std::string, int>> kinds;
  for (const Explanation::Operator* member : members) {
    auto kind = std::ranges::find(kinds, member->name, &std::pair<std::string, int>::first);
    if (kind == kinds.end()) kind = kinds.insert(kind, {member->name, 0});
    ++kind->second;
  }
  std::string names;
  for (const auto& [name, count] : kinds) {
    append(names, ", ", count > 1 ? fmt::format("{} x{}", name, count) : name);
  }
  return operator_ranges(step.subgraph, step.operator_indices) + " " + names;
}

void print_slowest(const Profile& report, size_t top) {
  const std::vector<StepProfile>& steps = report.run.steps;
  std::vector<std::vector<const Explanation::Operator*>> members(steps.size());
  for (const Explanation::Operator& entry : report.run.operators) {
    for (const int step : entry.steps) members[step].push_back(&entry);
  }
  std::vector<size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return steps[i].seconds; });
  Table table({">ms", ">Share", ">Of peak", "Backend", "Operators", "Output"});
  double shown = 0;
  for (const size_t i : std::span(order).first(std::min(top, order.size()))) {
    const std::optional<double>& of_peak = report.shares_of_peak[i];
    table.add({milliseconds(steps[i].seconds), percent(steps[i].seconds / report.seconds),
               of_peak ? percent(*of_peak) : "", steps[i].backend,
               shortened(members_of(members[i], steps[i]), 60),
               members[i].empty() ? "" : shortened(members[i].back()->output)},
              steps[i].backend == "reference" ? Tone::alert : Tone::plain);
    shown += steps[i].seconds;
  }
  if (top < order.size()) {
    table.add({milliseconds(report.seconds - shown), percent(1 - shown / report.seconds), "", "",
               counted(order.size() - top, "more step") + " (--top shows them)"},
              Tone::faint);
  }
  table.print();
}

}  // namespace

void show_profile(const CommonArguments& common, const ProfileArguments& arguments) {
  const std::vector<Path> sources = sources_of(common);
  if (arguments.trace) check_output("--trace", *arguments.trace, sources, {".json"});
  if (arguments.html) check_output("--html", *arguments.html, sources, {".html", ".htm"});
  const Subject subject(common);
  Feed feed(subject, common);
  const Profile report =
      profile(subject.model, subject.options, feed.tensors(), arguments.seconds, common.signature);
  const std::string title = common.model.filename();
  if (arguments.trace) write_file(*arguments.trace, to_trace(report));
  if (arguments.html) write_file(*arguments.html, to_html(report, title));
  feed.note_all();
  if (common.json) return fmt::print("{}\n", to_json(report));
  print_slowest(report, arguments.top);
  print_line("");
  print_line(fmt::format("{} ms in {} on {}; medians of {}", milliseconds(report.seconds),
                         counted(report.run.steps.size(), "step"),
                         counted(report.threads, "thread"), counted(report.runs, "run")));
  print_line(fmt::format("One core's peak with {}: {} float or {} 8-bit multiply-adds a second",
                         cpu_tier(), scaled(report.float_peak), scaled(report.integer_peak)));
}

}  // namespace veery::cli
