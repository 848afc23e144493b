// Prints where each operator runs, and for how long.
#include <numeric>

#include "files.h"
#include "inputs.h"
#include "table.h"
#include "veery/analysis.h"

namespace veery::cli {
namespace {

// "3-7, 9", from ascending numbers.
std::string as_ranges(int subgraph, std::span<const int> indices) {
  std::string text;
  for (size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
    append(text, ", ", operator_number(subgraph, indices[first]));
    if (last > first) text += fmt::format("-{}", indices[last]);
  }
  return text;
}

// A step's kernel is spelt out at its first operator.
std::string work_of(const Explanation::Operator& entry, std::span<const StepProfile> steps) {
  if (entry.backend == "none") return "computed before the run, or unused";
  if (entry.steps.empty()) return "no work: a view, or not reached";
  std::string text;
  for (const int number : entry.steps) {
    const StepProfile& step = steps[number];
    const std::span<const int> members = step.operator_indices;
    if (members[0] != entry.index) {
      append(text, "; ", "fused with " + operator_number(step.subgraph, members[0]));
      continue;
    }
    append(text, "; ", step.kernel);
    if (members.size() > 1) text += ", fused with " + as_ranges(step.subgraph, members.subspan(1));
  }
  return text;
}

void print_transfers(std::span<const StepProfile> steps) {
  Table table({">Step", "Transfer", "Backend", "What"});
  bool any = false;
  for (size_t number = 0; number < steps.size(); ++number) {
    const StepProfile& step = steps[number];
    if (step.transfer == Transfer::none) continue;
    table.add({std::to_string(number), step.transfer == Transfer::copy ? "copy" : "import",
               step.backend, step.kernel});
    any = true;
  }
  if (!any) return;
  print_line("");
  table.print();
}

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
  return as_ranges(step.subgraph, step.operator_indices) + " " + names;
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

void show_explanation(const CommonArguments& common) {
  const Subject subject(common);
  Feed feed(subject, common);
  const Explanation report = explain(subject.model, subject.options, feed.tensors());
  if (!common.inputs.empty()) note_all(feed.notes);
  if (common.json) return fmt::print("{}\n", to_json(report));
  Table table({">#", "Operator", "Output", "Backend", "Kernel"});
  std::map<std::string, size_t> counts;
  for (const Explanation::Operator& entry : report.operators) {
    const std::string refusals = entry.reason.empty() ? "" : "; refused by " + entry.reason;
    const bool runs = entry.backend != "none";
    table.add({operator_number(entry.subgraph, entry.index), entry.name,
               shortened(entry.output, 32), entry.backend, work_of(entry, report.steps) + refusals},
              refusals.empty() ? (runs ? Tone::plain : Tone::faint) : Tone::alert);
    if (runs) ++counts[entry.backend];
  }
  table.print();
  print_transfers(report.steps);
  std::string split;
  for (const auto& [backend, count] : counts) split += fmt::format(", {} on {}", count, backend);
  print_line("");
  print_line(fmt::format("{} in {}{}", counted(report.operators.size(), "operator"),
                         counted(report.steps.size(), "step"), split));
}

void show_support(const CommonArguments& common) {
  const Subject subject(common);
  const std::vector<Support> report = Program::support(subject.model, subject.options);
  if (common.json) return fmt::print("{}\n", to_json(report));
  Table table({">#", "Operator", "Taken by", "Refused by"});
  for (const Support& entry : report) {
    std::string takers;
    std::string refusals;
    for (const auto& [backend, refusal] : entry.answers) {
      append(refusal ? refusals : takers, refusal ? "; " : ", ",
             refusal ? backend + ": " + *refusal : backend);
    }
    table.add({operator_number(entry.subgraph, entry.index), entry.name,
               entry.runs ? takers : "(needs none)", refusals},
              refusals.empty() ? (entry.runs ? Tone::plain : Tone::faint) : Tone::alert);
  }
  table.print();
}

void show_profile(const CommonArguments& common, const ProfileArguments& arguments) {
  if (arguments.trace) check_output("--trace", *arguments.trace, sources_of(common), {".json"});
  if (arguments.html)
    check_output("--html", *arguments.html, sources_of(common), {".html", ".htm"});
  const Subject subject(common);
  Feed feed(subject, common);
  const Profile report = profile(subject.model, subject.options, feed.tensors(), arguments.seconds);
  if (arguments.trace) write_file(*arguments.trace, to_trace(report));
  if (arguments.html)
    write_file(*arguments.html, to_html(report, common.model.filename().string()));
  note_all(feed.notes);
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
