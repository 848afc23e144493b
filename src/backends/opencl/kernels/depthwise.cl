// A work-item computes 4 channels of 4 pixels in a row, and its neighbours the next channels. The
// weights are floats, [taps, channels rounded up to 4]. Sums of up to 256 products of bytes are
// exact in a float, so one kernel serves every format.

INLINE float4 add_tap(float4 sum, Tensor input, const struct DepthwiseArguments* a, int line, int x,
                      int count, float4 weight) {
#pragma OPENCL FP_CONTRACT ON
  if (x < 0 || x >= a->x.input) return sum;
  const float4 steps = load(input, line + x * a->channels, count) - (float)a->scaling.input_zero;
  return steps * weight + sum;
}

kernel void depthwise(PARAMETERS(DepthwiseArguments)) {
  if (get_global_id(0) >= job.items) return;
  const Context c = CONTEXT;
  const int item = get_global_id(0);
  const int vectors = divide_up(a.channels, kLanes);
  const int tiles = divide_up(a.x.output, kTileRows);
  const int channel = item % vectors * kLanes;
  const int count = a.channels - channel;
  const int first_x = item / vectors % tiles * kTileRows;
  const int output_line = item / vectors / tiles;
  const int image = output_line / a.y.output;
  const int top = output_line % a.y.output * a.y.stride - a.y.before;
  const int4 left = lanes_from(first_x, a.x.output) * a.x.stride - a.x.before;

  const Tensor input = tensor(&c, job.input);
  global const float4* taps = (global const float4*)tensor(&c, job.weights).data + item % vectors;
  float4 sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
  for (int tap_y = 0; tap_y < a.y.taps; ++tap_y) {
    const int y = top + tap_y * a.y.dilation;
    if (y < 0 || y >= a.y.input) continue;
    const int line = (image * a.y.input + y) * a.x.input * a.channels + channel;
    for (int tap_x = 0; tap_x < a.x.taps; ++tap_x) {
      const float4 weight = taps[(tap_y * a.x.taps + tap_x) * vectors];
      const int4 x = left + tap_x * a.x.dilation;
      sum0 = add_tap(sum0, input, &a, line, x.s0, count, weight);
      sum1 = add_tap(sum1, input, &a, line, x.s1, count, weight);
      sum2 = add_tap(sum2, input, &a, line, x.s2, count, weight);
      sum3 = add_tap(sum3, input, &a, line, x.s3, count, weight);
    }
  }

  const Terms terms = terms_of(&c, a.scaling, channel, count);
#pragma unroll 1
  for (int x = first_x; x < min(first_x + kTileRows, a.x.output); ++x) {
    const float4 result = a.scaling.arithmetic == kQuantized
                              ? requantized(as_uint4(convert_int4(sum0)), terms)
                              : sum0 + as_float4(terms.bias);
    finish(&c, (output_line * a.x.output + x) * a.channels + channel, count, result);
    sum0 = sum1;
    sum1 = sum2;
    sum2 = sum3;
  }
}
