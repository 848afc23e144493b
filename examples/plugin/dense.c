// A backend in a shared library: float32 dense layers and tanh, fused where one follows the other.
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "veery/plugin.h"

// Null weights stand for a lone tanh.
struct Step {
  int64_t inputs;
  int64_t outputs;
  float* weights;  // [outputs, inputs], then the bias.
};

static const double* attribute(const struct VeeryNode* node, const char* name) {
  size_t i = 0;
  while (strcmp(node->attributes[i].name, name) != 0) ++i;
  return node->attributes[i].values;
}

static bool is_tanh(const struct VeeryNode* node) { return strcmp(node->operation, "tanh") == 0; }

static bool has_bias(const struct VeeryNode* node) {
  return node->input_count > 2 && node->inputs[2].type != NULL;
}

static int64_t element_count(const struct VeeryTensor* tensor) {
  int64_t count = 1;
  for (size_t axis = 0; axis < tensor->rank; ++axis) count *= tensor->shape[axis];
  return count;
}

static float clamped(float value, const double* range) {
  return value < range[0] ? (float)range[0] : value > range[1] ? (float)range[1] : value;
}

static const char* refusal(void* backend, const struct VeeryNode* node) {
  (void)backend;
  if (!is_tanh(node) && strcmp(node->operation, "matmul") != 0) return "only matmul and tanh";
  for (size_t i = 0; i < node->input_count; ++i) {
    const struct VeeryTensor* input = &node->inputs[i];
    if (input->type == NULL) continue;
    if (strcmp(input->type, "float32") != 0) return "only float32";
    if (input->is_constant != (i > 0)) return "the weights, and only they, must be constant";
  }
  if (strcmp(node->outputs[0].type, "float32") != 0) return "only float32";
  if (is_tanh(node)) return NULL;
  const struct VeeryTensor* weights = &node->inputs[1];
  if (weights->rank != 2 || element_count(weights) == 0) return "the weights must be a matrix";
  const int64_t outputs = weights->shape[attribute(node, "transpose")[1] != 0 ? 0 : 1];
  if (has_bias(node) && element_count(&node->inputs[2]) != outputs) return "one bias per output";
  return attribute(node, "transpose")[0] != 0 ? "the input must not be transposed" : NULL;
}

static bool pack(struct Step* step, const struct VeeryNode* node) {
  const bool transposed = attribute(node, "transpose")[1] != 0;
  const int64_t inputs = step->inputs = node->inputs[1].shape[transposed ? 1 : 0];
  const int64_t outputs = step->outputs = node->inputs[1].shape[transposed ? 0 : 1];
  step->weights = calloc((inputs + 1) * outputs, sizeof(float));
  if (step->weights == NULL) return false;
  const float* given = node->inputs[1].data;
  for (int64_t o = 0; o < outputs; ++o) {
    for (int64_t i = 0; i < inputs; ++i) {
      step->weights[o * inputs + i] = given[transposed ? o * inputs + i : i * outputs + o];
    }
  }
  if (has_bias(node)) {
    memcpy(step->weights + inputs * outputs, node->inputs[2].data, outputs * sizeof(float));
  }
  return true;
}

static const char* compile(void* backend, const struct VeeryNode* nodes, size_t count,
                           size_t* taken, void** made) {
  (void)backend;
  struct Step* step = calloc(1, sizeof(struct Step));
  if (step == NULL || (!is_tanh(nodes) && !pack(step, nodes))) {
    free(step);
    return "out of memory";
  }
  if (!is_tanh(nodes) && count > 1 && is_tanh(&nodes[1]) &&
      nodes[1].inputs[0].id == nodes[0].outputs[0].id) {
    *taken = 2;
  }
  *made = step;
  return NULL;
}

static void release(void* step) {
  free(((struct Step*)step)->weights);
  free(step);
}

static float product(const struct Step* step, const float* x, int64_t position) {
  const int64_t output = position % step->outputs;
  const float* row = x + position / step->outputs * step->inputs;
  float sum = step->weights[step->inputs * step->outputs + output];
  for (int64_t i = 0; i < step->inputs; ++i)
    sum += row[i] * step->weights[output * step->inputs + i];
  return sum;
}

static const char* run(const void* compiled, const struct VeeryNode* nodes, size_t count) {
  const struct Step* step = compiled;
  const float* x = nodes[0].inputs[0].data;
  const double* ranges[2] = {attribute(nodes, "clamp"), attribute(&nodes[count - 1], "clamp")};
  const int64_t elements = element_count(&nodes[0].outputs[0]);
  for (int64_t i = 0; i < elements; ++i) {
    float value = step->weights != NULL ? product(step, x, i) : tanhf(x[i]);
    for (size_t n = 0; n < count; ++n) {
      value = clamped(n == 0 ? value : tanhf(value), ranges[n]);
      float* y = nodes[n].outputs[0].data;
      if (y != NULL) y[i] = value;
    }
  }
  return NULL;
}

const struct VeeryPlugin* veery_plugin(void) {
  static const struct VeeryPlugin plugin = {
      .version = VEERY_PLUGIN_VERSION,
      .flags = VEERY_PLUGIN_COPIES_CONSTANTS,
      .name = "dense",
      .refusal = refusal,
      .compile = compile,
      .release = release,
      .run = run,
  };
  return &plugin;
}
