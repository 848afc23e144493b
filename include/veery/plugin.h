// The C interface of a backend in a shared library of its own. It needs this header, and links to
// nothing of Veery's. docs/backends.md lists the operations and their attributes.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Changes whenever anything here, or the meaning of an operation, does. Veery loads no other.
#define VEERY_PLUGIN_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

// Dense and row-major. Its data is aligned to its elements, and followed by 64 readable bytes.
struct VeeryTensor {
  int32_t id;        // The same wherever the nodes of one call use it.
  const char* type;  // "float32", "int8"...; NULL for an omitted optional input.
  // Binding for a constant. Any other has what the model declares, which may be nothing, until it
  // runs; it may then have any valid shape, even one with no elements.
  size_t rank;
  const int64_t* shape;
  // real = scale * (stored - zero point). There are none, one, one per index along `scale_axis`,
  // or one per `scale_block` consecutive elements if that is not 0.
  size_t scale_count;
  const float* scales;
  const int32_t* zero_points;
  int32_t scale_axis;
  int32_t scale_block;
  int32_t is_constant;
  void* data;  // Each function says which tensors have it. Inputs must not be written.
};

struct VeeryAttribute {
  const char* name;
  size_t count;
  const double* values;
};

// Like everything that it points to, it is valid only during the call.
struct VeeryNode {
  const char* operation;  // "conv", "add"...
  size_t attribute_count;
  const struct VeeryAttribute* attributes;
  size_t input_count;
  const struct VeeryTensor* inputs;
  size_t output_count;
  const struct VeeryTensor* outputs;
};

enum {
  VEERY_PLUGIN_NEEDS_PADDING = 1,     // Tensors are copied to and from it, never imported.
  VEERY_PLUGIN_COPIES_CONSTANTS = 2,  // compile() keeps what it needs, so run() gets no constants.
};

// A function that returns text returns NULL on success, else the reason, which must last until that
// thread's next call. Only open and close may be NULL.
struct VeeryPlugin {
  uint32_t version;  // VEERY_PLUGIN_VERSION. It comes first in every version.
  uint32_t flags;
  const char* name;  // Of lower-case letters, digits, '_' and '-'.

  // Once per program or query. If it fails, the backend is absent.
  const char* (*open)(void** backend);
  void (*close)(void* backend);

  // NULL if it runs the node at every valid shape. Constants of up to 4 KiB have data.
  const char* (*refusal)(void* backend, const struct VeeryNode* node);

  // Makes one step of the first `*taken` of these consecutive nodes, all of which it has accepted.
  // `*taken` starts as 1. If it fails, they go to the next backend. Constants have data, so
  // an offer ends once it has 64 MiB of them, or 64 nodes.
  const char* (*compile)(void* backend, const struct VeeryNode* nodes, size_t count, size_t* taken,
                         void** step);
  void (*release)(void* step);  // Not called for a NULL step.

  // Computes the step's nodes, and writes each output that has data. Only a tensor that is written
  // and read within the step, and needed nowhere else, has none. Sessions on several threads may
  // call it for one step at the same time, and while another is compiled.
  const char* (*run)(const void* step, const struct VeeryNode* nodes, size_t count);
};

// The one symbol that the library exports.
__attribute__((visibility("default"))) const struct VeeryPlugin* veery_plugin(void);

#ifdef __cplusplus
}
#endif
