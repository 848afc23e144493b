// The reports as JSON, a trace and a page, in one file because the library is slow to compile.
#include <nlohmann/json.hpp>

#include "api/analysis/page.h"
#include "veery/analysis.h"

namespace veery {
namespace {

using Json = nlohmann::ordered_json;

// In ASCII, so that no name can hold a terminal's control codes.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json describe(const TensorInfo& tensor) {
  Json json{{"name", tensor.name},
            {"index", tensor.index},
            {"dtype", name_of(tensor.type.dtype)},
            {"shape", tensor.shape_signature}};
  if (const Quantization& quantization = tensor.type.quantization; tensor.type.quantized()) {
    json["quantization"] = {{"scales", quantization.scales},
                            {"zero_points", quantization.zero_points},
                            {"axis", quantization.axis}};
  }
  return json;
}

Json describe(const TensorMetadata& tensor) {
  constexpr std::array kContents{"unstated", "features", "image", "boxes", "sound"};
  return {{"name", tensor.name},
          {"description", tensor.description},
          {"content", kContents[static_cast<size_t>(tensor.content)]},
          {"mean", tensor.mean},
          {"std", tensor.deviation},
          {"sample_rate", tensor.sample_rate},
          {"channels", tensor.channels},
          {"labels", tensor.labels}};
}

Json describe(std::span<const TensorInfo> tensors, std::span<const TensorMetadata> metadata = {}) {
  Json list = Json::array();
  for (size_t i = 0; i < tensors.size(); ++i) {
    list.push_back(describe(tensors[i]));
    if (i < metadata.size()) list.back()["metadata"] = describe(metadata[i]);
  }
  return list;
}

Json describe(const StepProfile& step) {
  constexpr std::array kTransfers{"none", "import", "copy"};
  return {{"backend", step.backend},
          {"kernel", step.kernel},
          {"subgraph", step.subgraph},
          {"operators", step.operator_indices},
          {"transfer", kTransfers[static_cast<size_t>(step.transfer)]},
          {"multiply_adds", step.multiply_adds}};
}

Json describe(const Explanation& report) {
  Json json{{"operators", Json::array()}, {"steps", Json::array()}};
  for (const Explanation::Operator& entry : report.operators) {
    json["operators"].push_back({{"subgraph", entry.subgraph},
                                 {"index", entry.index},
                                 {"name", entry.name},
                                 {"output", entry.output},
                                 {"backend", entry.backend},
                                 {"reason", entry.reason},
                                 {"steps", entry.steps}});
  }
  for (const StepProfile& step : report.steps) json["steps"].push_back(describe(step));
  return json;
}

Json describe(const Profile& report) {
  Json json{{"seconds", report.seconds},       {"runs", report.runs},
            {"threads", report.threads},       {"cpu_tier", cpu_tier()},
            {"float_peak", report.float_peak}, {"integer_peak", report.integer_peak}};
  json.update(describe(report.run));
  for (size_t i = 0; i < report.run.steps.size(); ++i) {
    Json& step = json["steps"][i];
    step["seconds"] = report.run.steps[i].seconds;
    step["share_of_peak"] = or_null(report.shares_of_peak[i]);
    step["live_bytes"] = report.run.steps[i].live_bytes;
  }
  return json;
}

}  // namespace

std::string to_json(const Inspection& report) {
  const Metadata& metadata = report.metadata;
  Json signatures = Json::array();
  for (const Signature& signature : report.model.signatures()) {
    signatures.push_back({{"key", signature.key},
                          {"subgraph", signature.subgraph},
                          {"inputs", describe(signature.inputs)},
                          {"outputs", describe(signature.outputs)}});
  }
  Json operators = Json::array();
  for (const Inspection::Kind& kind : report.operators) {
    operators.push_back({{"name", kind.name},
                         {"count", kind.count},
                         {"multiply_adds", kind.multiply_adds},
                         {"refusal", kind.refusal.empty() ? Json() : Json(kind.refusal)}});
  }
  const Json about{{"name", metadata.name},         {"description", metadata.description},
                   {"version", metadata.version},   {"author", metadata.author},
                   {"license", metadata.license},   {"files", metadata.files},
                   {"error", report.metadata_error}};
  return dump({{"metadata", about},
               {"inputs", describe(report.model.inputs(), metadata.inputs)},
               {"outputs", describe(report.outputs, metadata.outputs)},
               {"signatures", signatures},
               {"subgraphs", report.model.subgraph_count()},
               {"operators", operators},
               {"multiply_adds", report.multiply_adds},
               {"weight_bytes", report.weight_bytes},
               {"tensor_bytes", report.tensor_bytes}});
}

std::string to_json(const Explanation& report) { return dump(describe(report)); }

std::string to_json(std::span<const Support> report) {
  Json operators = Json::array();
  for (const Support& entry : report) {
    Json refusals = Json::object();
    for (const Support::Answer& answer : entry.answers) {
      refusals[answer.backend] = or_null(answer.refusal);
    }
    operators.push_back({{"subgraph", entry.subgraph},
                         {"index", entry.index},
                         {"name", entry.name},
                         {"runs", entry.runs},
                         {"refusals", refusals}});
  }
  return dump({{"operators", operators}});
}

std::string to_json(const Profile& report) { return dump(describe(report)); }

std::string to_json(const Comparison& report) {
  Json layers = Json::array();
  for (const Comparison::Layer& layer : report.layers) {
    layers.push_back({{"operator", layer.operator_index},
                      {"name", layer.operator_name},
                      {"tensor", layer.tensor_index},
                      {"output", layer.tensor_name},
                      {"error", layer.error},
                      {"largest_difference", layer.largest_difference},
                      {"largest_steps", or_null(layer.largest_steps)}});
  }
  return dump(
      {{"tolerance", report.tolerance},
       {"first_departure", report.first_departure ? layers[*report.first_departure] : Json()},
       {"unmatched", report.unmatched},
       {"layers", layers}});
}

std::string to_json(const Devices& report) {
  Json backends = Json::array();
  for (const BackendStatus& backend : report.backends) {
    backends.push_back({{"name", backend.name}, {"absence", or_null(backend.absence)}});
  }
  return dump({{"processor", report.processor},
               {"cpu_tier", report.tier},
               {"cores", report.cores},
               {"backends", backends}});
}

// The steps lie end to end, each backend on a track of its own.
std::string to_trace(const Profile& profile) {
  std::vector<Json> outputs(profile.run.steps.size(), Json::array());
  for (const Explanation::Operator& entry : profile.run.operators) {
    for (const int step : entry.steps) outputs[step].push_back(entry.output);
  }
  Json events = Json::array();
  std::map<std::string, size_t> tracks;
  double now = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const StepProfile& step = profile.run.steps[i];
    const auto [track, is_new] = tracks.try_emplace(step.backend, tracks.size() + 1);
    const auto add = [&, id = track->second](const char* phase, std::string_view name, Json args) {
      events.push_back(
          {{"ph", phase}, {"name", name}, {"pid", 1}, {"tid", id}, {"ts", now}, {"args", args}});
    };
    if (is_new) add("M", "thread_name", {{"name", step.backend}});
    add("C", "memory", {{"bytes", step.live_bytes}});
    std::string name = step.operators.empty() ? step.kernel : step.operators[0];
    if (step.operators.size() > 1)
      name += " and " + std::to_string(step.operators.size() - 1) + " more";
    add("X", name,
        {{"kernel", step.kernel},
         {"operators", step.operators},
         {"outputs", outputs[i]},
         {"multiply_adds", step.multiply_adds}});
    events.back()["dur"] = step.seconds * 1e6;
    // Perfetto cuts times to whole nanoseconds, and drops a step that then overlaps the last.
    constexpr double kGap = 2e-3;
    now += step.seconds * 1e6 + kGap;
  }
  return dump({{"traceEvents", events}});
}

std::string to_html(const Profile& profile, std::string_view title) {
  Json json = describe(profile);
  json["title"] = title;
  std::vector<std::vector<OperatorInfo>> infos(profile.model.subgraph_count());
  for (int i = 0; i < std::ssize(infos); ++i) infos[i] = profile.model.operators(i);
  for (size_t i = 0; i < profile.run.operators.size(); ++i) {
    const Placement& entry = profile.run.operators[i];
    json["operators"][i]["reads"] = infos[entry.subgraph][entry.index].inputs;
    json["operators"][i]["writes"] = infos[entry.subgraph][entry.index].outputs;
  }
  // Without a "<", no name can end the script element that holds the data.
  std::string data;
  for (const char c : dump(json)) data += c == '<' ? std::string("\\u003c") : std::string(1, c);
  constexpr std::string_view kPlace = "PROFILE_DATA";
  std::string page(kProfilePage);
  return page.replace(page.find(kPlace), kPlace.size(), data);
}

}  // namespace veery
