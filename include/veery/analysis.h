// Answers about a model: what it wants, what runs where, why it is slow, and where its numbers
// depart from others. Each report is plain data, and to_json() gives it as one line of ASCII.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "veery/profile.h"
#include "veery/program.h"

#pragma GCC visibility push(default)
namespace veery {

// The signature with that key; for an empty key, the main graph.
Signature find_entry(const Model& model, std::string_view key);

// Where the functions below get no inputs, they use these: fixed noise, and zeros for wide
// integers, which are mostly indices.
std::vector<Tensor> noise_inputs(std::span<const TensorInfo> inputs);

// An entry's outputs, by position, that come from a TFLite_Detection_PostProcess.
struct DetectorOutputs {
  size_t boxes = 0;  // Top, left, bottom and right, from 0 to 1.
  size_t classes = 0;
  size_t scores = 0;
  size_t count = 0;
  int class_count = 0;
};
std::optional<DetectorOutputs> find_detector_outputs(const Model& model, const Signature& entry);

// ---- inspect: needs no backend, so it works on a model that cannot run.

struct Inspection {
  struct Kind {
    std::string name;
    std::string refusal{};  // Why Veery cannot run these operators; empty if it can.
    int count = 0;
    int64_t multiply_adds = 0;
  };
  Model model;
  Metadata metadata{};
  std::string metadata_error{};
  std::vector<TensorInfo> outputs{};             // With their inferred shapes.
  std::vector<Kind> operators{};                 // Of all subgraphs; the most work first.
  int64_t multiply_adds = 0;                     // At the stated shapes, each subgraph once.
  std::map<std::string, size_t> weight_bytes{};  // By element type, unpacked.
  size_t tensor_bytes = 0;  // The most that the main graph has alive at once, without fusion.
};
Inspection inspect(const Model& model);

// ---- explain: runs the model once.

struct Explanation {
  struct Operator : Placement {
    std::string output{};      // The name of its first output.
    std::vector<int> steps{};  // Those that compute it. Others in the same step are fused with it.
  };
  std::vector<Operator> operators;
  std::vector<StepProfile> steps;  // In running order, with each copy and import.
};
Explanation explain(const Model& model, const Options& options = {},
                    std::span<const Tensor> inputs = {}, std::string_view signature = {});

// ---- profile

struct Profile {
  Model model;
  Explanation run{};  // A step's time is its median.
  // By step: its rate of multiply-adds over the peak for its kind of number on all the threads.
  // Nothing for a step that multiplies nothing, or is not on this processor.
  std::vector<std::optional<double>> shares_of_peak{};
  double seconds = 0;  // The sum of the steps.
  int runs = 0;
  int threads = 1;
  double float_peak = 0;  // One core's multiply-adds a second, measured.
  double integer_peak = 0;
};
Profile profile(const Model& model, const Options& options = {},
                std::span<const Tensor> inputs = {}, double seconds = 1,
                std::string_view signature = {});

std::string to_trace(const Profile& profile);  // For Perfetto, in Chrome's JSON format.
std::string to_html(const Profile& profile, std::string_view title);  // One self-contained page.

// ---- compare

struct Comparison {
  struct Layer {
    int operator_index = 0;
    std::string operator_name;
    int tensor_index = 0;
    std::string tensor_name;
    double error = 0;  // Relative L2; infinite where shapes differ or only one side is finite.
    double largest_difference = 0;
    std::optional<double> largest_steps{};  // The same in quantization steps.
  };
  std::vector<Layer> layers;  // The entry's computed tensors, in running order.
  int unmatched = 0;          // Computed tensors that the other side lacks.
  double tolerance = 0;
  std::optional<size_t> first_departure{};  // The first layer whose error is over the tolerance.
};

// The same model under other options, such as another backend. The default tolerance is 1e-4, or
// 0.03 for a model that computes with quantized numbers.
Comparison compare(const Model& model, const Options& options, std::span<const Tensor> inputs,
                   const Options& other, std::optional<double> tolerance = {},
                   std::string_view signature = {});
// Another version of the model, such as its float one. Tensors are matched by name, or else by
// their operator, shape and order. The default tolerance is 0.1 if only one is quantized.
Comparison compare(const Model& model, const Options& options, std::span<const Tensor> inputs,
                   const Model& other, std::optional<double> tolerance = {},
                   std::string_view signature = {});
// The stored values of the model's own tensors, by index, from another runtime. They include the
// inputs.
Comparison compare(const Model& model, const Options& options, const std::map<int, Tensor>& saved,
                   std::optional<double> tolerance = {});

// ---- devices

struct Devices {
  std::string processor;
  std::string tier;
  int cores = 1;
  std::vector<BackendStatus> backends;
};
Devices devices(const Options& options = {});
// Those that this process may run on, within its control group's quota.
int usable_cores();

std::string to_json(const Inspection& report);
std::string to_json(const Explanation& report);
std::string to_json(std::span<const Support> report);
std::string to_json(const Profile& report);
std::string to_json(const Comparison& report);
std::string to_json(const Devices& report);

}  // namespace veery
#pragma GCC visibility pop
