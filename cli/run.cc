#include "commands.h"
#include "files.h"
#include "inputs.h"
#include "json.h"
#include "measure.h"
#include "outputs.h"
#include "terminal.h"

namespace veery::cli {

void run(const CommonArguments& common, const RunArguments& arguments) {
  if (arguments.output) {
    std::vector<std::filesystem::path> sources = common.inputs;
    sources.push_back(common.model);
    if (arguments.labels) sources.push_back(*arguments.labels);
    check_npz_path(*arguments.output, sources);
  }
  const auto labels =
      arguments.labels ? read_labels(*arguments.labels) : std::vector<std::string>();

  const Stopwatch loading;
  Session session(Program(Model::load(common.model), common.options));
  const double load_ms = loading.milliseconds();
  const std::vector<std::string> notes = fill_inputs(session, common);
  const Stopwatch running;
  session.run();
  const double run_ms = running.milliseconds();

  const std::vector<Output> outputs = collect_outputs(session, labels, arguments.top);
  if (arguments.output) write_npz(*arguments.output, outputs);
  for (const std::string& line : notes) note(line);
  if (common.json) {
    print_json(outputs, load_ms, run_ms);
  } else {
    note(fmt::format("loaded in {:.2f} ms, ran in {:.2f} ms", load_ms, run_ms));
    print_text(outputs);
  }
}

}  // namespace veery::cli
