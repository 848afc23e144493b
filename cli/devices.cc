// Prints what this machine has.
#include "commands.h"
#include "table.h"
#include "terminal.h"
#include "veery/analysis.h"

namespace veery::cli {

void show_devices(const CommonArguments& common) {
  const Devices report = devices(common.options);
  if (common.json) return fmt::print("{}\n", to_json(report));
  print_field("Processor", report.processor);
  print_field("Tier", report.tier);
  print_field("Usable cores", std::to_string(report.cores));
  print_line("");
  Table table({"Backend", "Here"});
  for (const auto& [name, absence] : report.backends) {
    table.add({name, absence ? "no: " + *absence : "yes"}, absence ? Tone::faint : Tone::plain);
  }
  table.print();
}

}  // namespace veery::cli
