// Pooling and resizing. A work-item computes 4 channels of a pixel, and its neighbours the next.

typedef struct {
  int image;
  int y;
  int x;
  int channel;
  int count;
  int index;  // In the output.
} Pixel;

INLINE Pixel own_pixel(int height, int width, int channels) {
  const int item = get_global_id(0);
  const int vectors = divide_up(channels, kLanes);
  const int number = item / vectors;
  Pixel pixel = {number / width / height, number / width % height, number % width};
  pixel.channel = item % vectors * kLanes;
  pixel.count = channels - pixel.channel;
  pixel.index = number * channels + pixel.channel;
  return pixel;
}

// The first position inside the image that a window covers, and how many it does.
INLINE int2 covered(struct Sweep sweep, int index) {
  const int start = index * sweep.stride - sweep.before;
  const int first = divide_up(max(-start, 0), sweep.dilation);
  const int end = min(sweep.taps, divide_up(max(sweep.input - start, 0), sweep.dilation));
  return (int2)(start + first * sweep.dilation, max(end - first, 0));
}

kernel void pool(PARAMETERS(PoolArguments)) {
  if (get_global_id(0) >= job.items) return;
  const Context c = CONTEXT;
  const Tensor input = tensor(&c, job.input);
  const Pixel pixel = own_pixel(a.y.output, a.x.output, a.channels);
  const int2 rows = covered(a.y, pixel.y);
  const int2 columns = covered(a.x, pixel.x);
  Total total = empty_total(a.combination);
  for (int row = 0; row < rows.s1; ++row) {
    const int line = (pixel.image * a.y.input + rows.s0 + row * a.y.dilation) * a.x.input;
    for (int column = 0; column < columns.s1; ++column) {
      const int at = (line + columns.s0 + column * a.x.dilation) * a.channels + pixel.channel;
      combine(&total, a.combination, load(input, at, pixel.count) - a.affine.zero);
    }
  }
  const int terms = rows.s1 * columns.s1;
  float4 scale = a.affine.scale;
  if (a.combination == kSum && terms > 0) scale = divide(scale, (float4)terms);
  if (a.combination == kSum && terms == 0) total.value = a.empty_sum;
  finish(&c, pixel.index, pixel.count, value_of(total) * scale);
}

INLINE float4 along_line(Tensor input, const struct ResizeArguments* a, Pixel pixel, int y,
                         struct Sample column) {
  const int line = (pixel.image * a->input_height + y) * a->input_width;
  const int start = line * a->channels + pixel.channel;
  const float4 low = real(load(input, start + column.low * a->channels, pixel.count), a->affine);
  if (!a->bilinear) return low;
  const float4 high = real(load(input, start + column.high * a->channels, pixel.count), a->affine);
  return low + (high - low) * column.weight;
}

kernel void resize(PARAMETERS(ResizeArguments)) {
  if (get_global_id(0) >= job.items) return;
  const Context c = CONTEXT;
  const Tensor input = tensor(&c, job.input);
  const Pixel pixel = own_pixel(a.height, a.width, a.channels);
  global const struct Sample* samples = (global const struct Sample*)(constants + a.samples);
  const struct Sample row = samples[pixel.y];
  const struct Sample column = samples[a.height + pixel.x];
  float4 result = along_line(input, &a, pixel, row.low, column);
  if (a.bilinear) result += (along_line(input, &a, pixel, row.high, column) - result) * row.weight;
  finish(&c, pixel.index, pixel.count, result);
}
