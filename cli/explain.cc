// Prints where each operator runs, and why.
#include "hints.h"
#include "inputs.h"
#include "table.h"
#include "terminal.h"

namespace veery::cli {
namespace {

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
    if (members.size() > 1)
      text += ", fused with " + operator_ranges(step.subgraph, members.subspan(1));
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

}  // namespace

void show_explanation(const CommonArguments& common) {
  const Subject subject(common);
  Feed feed(subject, common);
  const Explanation report =
      explain(subject.model, subject.options, feed.tensors(), common.signature);
  if (!common.inputs.empty()) feed.note_all();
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

}  // namespace veery::cli
