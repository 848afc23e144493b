#include "json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "values.h"

namespace veery::cli {
namespace {

using Json = nlohmann::ordered_json;

void print(const Json& json) {
  constexpr bool kAsciiOnly = true;  // So that no name can hold a terminal's control codes.
  fmt::print("{}\n", json.dump(-1, ' ', kAsciiOnly, Json::error_handler_t::replace));
}

Json describe(const std::vector<Score>& scores) {
  Json list = Json::array();
  for (const Score& score : scores) {
    list.push_back({{"index", score.index}, {"score", score.value}});
    if (!score.label.empty()) list.back()["label"] = score.label;
  }
  return list;
}

Json describe(const Output& output) {
  const TensorView& tensor = output.tensor;
  Json json{{"name", output.name},
            {"dtype", name_of(tensor.dtype())},
            {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())}};
  for (const std::vector<Score>& scores : output.top) json["top"].push_back(describe(scores));
  std::visit([&](const auto& values) { json["values"] = values; }, values_of(tensor));
  return json;
}

}  // namespace

void print_json(std::span<const Output> outputs, double load_ms, double run_ms) {
  Json json{{"load_ms", load_ms}, {"run_ms", run_ms}, {"outputs", Json::array()}};
  for (const Output& output : outputs) json["outputs"].push_back(describe(output));
  print(json);
}

void print_json(const Measurement& measurement) {
  Json fallbacks = Json::array();
  for (const Placement& placement : measurement.fallbacks) {
    fallbacks.push_back({{"subgraph", placement.subgraph},
                         {"index", placement.index},
                         {"operator", placement.name},
                         {"reason", placement.reason}});
  }
  print({{"cpu_tier", cpu_tier()},
         {"threads", measurement.threads},
         {"load_ms", measurement.load_ms},
         {"first_run_ms", measurement.first_run_ms},
         {"runs", measurement.runs},
         {"median_ms", measurement.median_ms},
         {"p90_ms", measurement.p90_ms},
         {"session_bytes", measurement.session_bytes},
         {"peak_process_bytes", measurement.peak_process_bytes},
         {"reference_share", measurement.reference_share},
         {"fallbacks", fallbacks}});
}

}  // namespace veery::cli
