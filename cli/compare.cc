// Prints the error of each tensor against another backend, model or runtime.
#include <charconv>

#include "files.h"
#include "inputs.h"
#include "npz.h"
#include "table.h"
#include "veery/analysis.h"

namespace veery::cli {
namespace {

// Its keys are "tensor_0", "tensor_1" and so on.
std::map<int, Tensor> read_saved_tensors(const Path& path, uint64_t max_bytes) {
  constexpr std::string_view kPrefix = "tensor_";
  const std::string content = read_file(path, max_bytes);
  std::map<int, Tensor> saved;
  for (const auto& [name, tensor] : naming(path, [&] { return parse_npz(content, max_bytes); })) {
    int index = -1;
    if (name.starts_with(kPrefix)) {
      std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), index);
    }
    if (index < 0) {
      refuse(
          "{} has the array '{}'; veery.analysis.save_litert_tensors names them tensor_0 and so on",
          path.string(), name);
    }
    saved.emplace(index, tensor);
  }
  return saved;
}

Comparison compare_as_asked(const CommonArguments& common, const CompareArguments& arguments) {
  const Subject subject(common);
  const Path against = arguments.against;
  if (extension_of(against) == ".npz") {
    if (!common.inputs.empty()) refuse("{} holds the inputs too; name no others", against.string());
    if (subject.entry.subgraph != 0)
      refuse("saved tensors are the main graph's; leave out --signature");
    return compare(subject.model, subject.options, read_saved_tensors(against, common.limits.bytes),
                   arguments.tolerance);
  }
  Feed feed(subject, common);
  const std::vector<Tensor> inputs = feed.tensors();
  const Options other{.backends = {arguments.against},
                      .plugins = subject.options.plugins,
                      .limits = subject.options.limits};
  Comparison report;
  if (against.has_extension() || against.has_parent_path()) {
    report = compare(subject.model, subject.options, inputs, Model::load(against),
                     arguments.tolerance, common.signature);
  } else {
    report = compare(subject.model, subject.options, inputs, other, arguments.tolerance,
                     common.signature);
  }
  feed.note_all();
  return report;
}

}  // namespace

void show_comparison(const CommonArguments& common, const CompareArguments& arguments) {
  const Comparison report = compare_as_asked(common, arguments);
  if (common.json) return fmt::print("{}\n", to_json(report));
  Table table({">#", "Operator", ">Error", ">Largest", ">In steps", "Tensor"});
  double worst = 0;
  for (const Comparison::Layer& layer : report.layers) {
    table.add({std::to_string(layer.operator_index), layer.operator_name,
               fmt::format("{:.2g}", layer.error), fmt::format("{:.3g}", layer.largest_difference),
               layer.largest_steps ? fmt::format("{:.1f}", *layer.largest_steps) : "",
               shortened(layer.tensor_name)},
              layer.error > report.tolerance ? Tone::alert : Tone::plain);
    worst = std::max(worst, layer.error);
  }
  table.print();
  print_line("");
  if (report.unmatched > 0) {
    print_line(fmt::format("Left out: {} with no match in {}", counted(report.unmatched, "tensor"),
                           arguments.against));
  }
  if (!report.first_departure) {
    return print_line(
        fmt::format("No tensor departs from {}: the largest relative error is {:.2g}, "
                    "within {:g}",
                    arguments.against, worst, report.tolerance));
  }
  const Comparison::Layer& first = report.layers[*report.first_departure];
  print_line(fmt::format("The first to depart from {} is tensor {} \"{}\" of {} (operator {}): its "
                         "relative error is {:.2g}, over {:g}",
                         arguments.against, first.tensor_index, shortened(first.tensor_name),
                         first.operator_name, first.operator_index, first.error, report.tolerance),
             Tone::alert);
}

}  // namespace veery::cli
