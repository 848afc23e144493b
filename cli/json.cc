#include "json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "values.h"

namespace veery::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string line_of(const Json& json) {
  constexpr bool kAsciiOnly = true;  // So that no name can hold a terminal's control codes.
  return json.dump(-1, ' ', kAsciiOnly, Json::error_handler_t::replace) + "\n";
}

void print(const Json& json) { fmt::print("{}", line_of(json)); }

Json describe(const Score& score, const char* measure = "score") {
  Json json = Json::object();
  json["index"] = score.index;
  json[measure] = score.value;
  if (!score.label.empty()) json["label"] = score.label;
  return json;
}

Json describe(const Output& output, bool all_values) {
  const TensorView& tensor = output.tensor.view();
  Json json = Json::object();
  json["name"] = output.name;
  json["dtype"] = name_of(tensor.dtype());
  json["shape"] = std::vector(tensor.shape.begin(), tensor.shape.end());
  for (const std::vector<Score>& scores : output.top) {
    Json& list = json["top"].emplace_back();
    for (const Score& score : scores) list.push_back(describe(score));
  }
  if (all_values || !output.understood) {
    std::visit([&](const auto& values) { json["values"] = values; }, values_of(tensor));
  }
  return json;
}

void add(Json& json, const Answer& answer, bool all_values) {
  if (answer.detections) {
    Json& list = json["detections"] = Json::array();
    for (const auto& [score, box] : *answer.detections) {
      list.emplace_back(describe(score))["box"] = box;
    }
  }
  if (answer.segments) {
    for (const Score& share : answer.segments->shares) {
      json["segments"].push_back(describe(share, "share"));
    }
  }
  Json& outputs = json["outputs"] = Json::array();
  for (const Output& output : answer.outputs) outputs.push_back(describe(output, all_values));
}

void add(Json& json, const Outcome& outcome, bool all_values) {
  add(json, outcome.answer, all_values);
  for (const Window& window : outcome.windows) {
    Json entry{{"start", window.start}, {"end", window.end}};
    add(entry, window.answer, all_values);
    json["windows"].push_back(std::move(entry));
  }
}

}  // namespace

void print_json(const Outcome& outcome, double load_ms) {
  Json json{{"load_ms", load_ms}, {"run_ms", outcome.run_ms}};
  add(json, outcome, true);
  print(json);
}

std::string result_line(std::string_view id, const Path& file, const Outcome& outcome) {
  Json json = Json::object();
  json["id"] = id;
  json["file"] = file.native();
  add(json, outcome, false);
  return line_of(json);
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
