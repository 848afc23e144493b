// Prints what a model takes, gives and holds.
#include "subject.h"
#include "table.h"
#include "terminal.h"
#include "veery/analysis.h"

namespace veery::cli {
namespace {

constexpr size_t kLabelsShown = 4;

void print_detail(std::string_view text) {
  if (!text.empty()) print_line(fmt::format("       {}", text), Tone::faint);
}

std::string quantization_of(const TensorType& type) {
  if (!type.quantized()) return "";
  if (type.per_tensor()) {
    return fmt::format(", scale {:g}, zero point {}", type.scale(), type.zero_point());
  }
  return fmt::format(", {} scales along axis {}", type.quantization.scales.size(),
                     type.quantization.axis);
}

void print_metadata(const TensorMetadata& metadata) {
  std::string about = metadata.name;
  if (!metadata.description.empty()) append(about, ": ", metadata.description);
  print_detail(about);
  if (!metadata.deviation.empty()) {
    print_detail(fmt::format("normalized as (x - {}) / {}", listed(metadata.mean),
                             listed(metadata.deviation)));
  }
  if (metadata.sample_rate > 0) {
    print_detail(fmt::format("sound at {} Hz, {}", metadata.sample_rate,
                             counted(metadata.channels, "channel")));
  }
  if (metadata.labels.empty()) return;
  std::string first;
  for (size_t i = 0; i < std::min(metadata.labels.size(), kLabelsShown); ++i) {
    append(first, "; ", metadata.labels[i]);
  }
  print_detail(fmt::format("{}: {}{}", counted(metadata.labels.size(), "label"), first,
                           metadata.labels.size() > kLabelsShown ? "; ..." : ""));
}

void print_tensors(std::string_view title, std::span<const TensorInfo> tensors,
                   std::span<const TensorMetadata> metadata = {}) {
  print_line(title, Tone::heading);
  for (size_t i = 0; i < tensors.size(); ++i) {
    print_line(fmt::format("{:>4}   {}: {}{}", i, tensors[i].name, type_and_shape(tensors[i]),
                           quantization_of(tensors[i].type)));
    if (i < metadata.size()) print_metadata(metadata[i]);
  }
}

void print_operators(const Inspection& report) {
  Table table({"Operator", ">Count", ">Multiply-adds", ""});
  for (const Inspection::Kind& kind : report.operators) {
    const bool runs = kind.refusal.empty();
    table.add({kind.name, std::to_string(kind.count),
               kind.multiply_adds > 0 ? scaled(static_cast<double>(kind.multiply_adds)) : "",
               runs ? "" : "cannot run: " + kind.refusal},
              runs ? Tone::plain : Tone::alert);
  }
  table.print();
}

void print_totals(const Inspection& report) {
  size_t operators = 0;
  size_t stand_ins = 0;
  for (const Inspection::Kind& kind : report.operators) {
    operators += kind.count;
    if (!kind.refusal.empty()) stand_ins += kind.count;
  }
  print_field(
      "Operators",
      fmt::format("{} in {}{}", operators, counted(report.model.subgraph_count(), "subgraph"),
                  stand_ins > 0 ? fmt::format(", of which {} cannot run", stand_ins) : ""));
  print_field("Multiply-adds", scaled(static_cast<double>(report.multiply_adds)));
  std::string weights;
  for (const auto& [dtype, bytes] : report.weight_bytes) {
    append(weights, ", ", fmt::format("{} of {}", scaled(static_cast<double>(bytes), "B"), dtype));
  }
  print_field("Weights", weights);
  print_field("Tensors", scaled(static_cast<double>(report.tensor_bytes), "B") +
                             " at once at most, before fusion");
}

}  // namespace

void show_inspection(const CommonArguments& common) {
  const Inspection report = inspect(Model::load_with(common.model, common.load));
  if (common.json) return fmt::print("{}\n", to_json(report));
  const Metadata& metadata = report.metadata;
  print_field("Model", common.model.string());
  print_field("Name", metadata.name);
  print_field("Version", metadata.version);
  print_field("Description", metadata.description);
  print_field("Author", metadata.author);
  print_field("Licence", metadata.license);
  std::string files;
  for (const std::string& name : metadata.files) append(files, ", ", name);
  print_field("Files inside", files);
  if (!report.metadata_error.empty()) print_line("Ignoring " + report.metadata_error, Tone::alert);
  print_totals(report);
  print_line("");
  print_tensors("Inputs", report.model.inputs(), metadata.inputs);
  print_tensors("Outputs", report.outputs, metadata.outputs);
  for (const Signature& signature : report.model.signatures()) {
    print_line("");
    print_tensors(
        fmt::format("Signature '{}' (subgraph {}) takes", signature.key, signature.subgraph),
        signature.inputs);
    print_tensors("and gives", signature.outputs);
  }
  print_line("");
  print_operators(report);
}

}  // namespace veery::cli
