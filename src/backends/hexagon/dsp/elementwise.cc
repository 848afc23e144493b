// Arithmetic on two tensors that broadcast, and strided copies.
#include "backends/hexagon/dsp/vectors.h"
#include "backends/hexagon/dsp/walks.h"

namespace veery::hexagon::dsp {
namespace {

// The vector at `at` of a line whose stride is zero or one.
Vector load_or_repeat(const uint8_t* line, int32_t stride, int32_t at) {
  return stride == 0 ? Q6_Vb_vsplat_R(*line) : load(line + at);
}

// `combine` gives the words for a vector of halfwords from each input: those of the even halfwords,
// and of the odd ones.
template <class Combine>
void run_binary(const Call& call, const Binary& binary, const Combine& combine) {
  const Vector zero_a = Q6_Vb_vsplat_R(binary.zero_points[0]);
  const Vector zero_b = Q6_Vb_vsplat_R(binary.zero_points[1]);
  const Scaler scaler(binary.scale);
  const Rounder rounder(binary.rounding);
  const auto line = [&](Loop loop, const uint8_t* input, const uint8_t* second, uint8_t* output) {
    for (int32_t at = 0; at < loop.count; at += kVectorBytes) {
      const VectorPair a = Q6_Wh_vsub_VubVub(load_or_repeat(input, loop.input_stride, at), zero_a);
      const VectorPair b =
          Q6_Wh_vsub_VubVub(load_or_repeat(second, loop.second_stride, at), zero_b);
      const Words words =
          Words::of(combine(Q6_V_lo_W(a), Q6_V_lo_W(b)), combine(Q6_V_hi_W(a), Q6_V_hi_W(b)));
      store(output + at, rounder(scaler(words)), loop.count - at);
    }
  };
  for_each_line(call.memory.all(binary.loops), call.input, call.second, call.output, line);
}

void look_up_pairs(const Call& call, const Binary& binary) {
  const auto line = [&](Loop loop, const uint8_t* input, const uint8_t* second, uint8_t* output) {
    for (int32_t i = 0; i < loop.count; ++i) {
      output[i] = call.table[input[i * loop.input_stride] * 256 + second[i * loop.second_stride]];
    }
  };
  for_each_line(call.memory.all(binary.loops), call.input, call.second, call.output, line);
}

void copy_line(Loop loop, const uint8_t* input, const uint8_t* /*second*/, uint8_t* output) {
  if (loop.output_stride == 1 && (loop.input_stride == 0 || loop.input_stride == 1)) {
    for (int32_t at = 0; at < loop.count; at += kVectorBytes) {
      store(output + at, load_or_repeat(input, loop.input_stride, at), loop.count - at);
    }
  } else {
    for (int32_t i = 0; i < loop.count; ++i) {
      output[i * loop.output_stride] = input[i * loop.input_stride];
    }
  }
}

}  // namespace

void run(const Call& call, const Binary& binary) {
  if (binary.kind == Binary::Kind::table) return look_up_pairs(call, binary);
  if (binary.kind == Binary::Kind::product) {
    return run_binary(call, binary, [](Vector a, Vector b) { return Q6_Ww_vmpy_VhVh(a, b); });
  }
  const Vector weight_a = Q6_V_vsplat_R(binary.weights[0]);
  const Vector weight_b = Q6_V_vsplat_R(binary.weights[1]);
  run_binary(call, binary, [&](Vector a, Vector b) {
    const Vector even =
        Q6_Vw_vmpyieacc_VwVwVh(Q6_Vw_vmpyieacc_VwVwVh(Q6_V_vzero(), weight_a, a), weight_b, b);
    const Vector odd =
        Q6_Vw_vadd_VwVw(Q6_Vw_vmpyio_VwVh(weight_a, a), Q6_Vw_vmpyio_VwVh(weight_b, b));
    return Q6_W_vcombine_VV(odd, even);
  });
}

void run(const Call& call, const Copy& copy) {
  for_each_line(call.memory.all(copy.loops), call.input, call.input, call.output, copy_line);
}

}  // namespace veery::hexagon::dsp
