// Kernels in which several work-items share a result, and meet through local memory. Each has a
// slice of the terms, interleaved so that neighbours read neighbouring elements.

INLINE void merge(Total* total, int combination, Total other) {
  combine(total, combination, other.value);
  total->lost += other.lost;
}

// Leaves in every lane the combination of all four.
INLINE Total across_lanes(Total total, int combination) {
  const Total far = {total.value.s2301, total.lost.s2301};
  merge(&total, combination, far);
  const Total near = {total.value.s1032, total.lost.s1032};
  merge(&total, combination, near);
  return total;
}

INLINE Total merged(local const Total* totals, int step, int count, int combination) {
  Total total = empty_total(combination);
  for (int i = 0; i < count; ++i) merge(&total, combination, totals[i * step]);
  return total;
}

// Lanes past `count` change nothing.
INLINE void combine_lanes(Total* total, int combination, float4 terms, int count) {
  combine(total, combination, LANES < count ? terms : empty_total(combination).value);
}

kernel void reduce(PARAMETERS(ReduceArguments)) {
  local Total totals[kLargestGroup];
  const Context c = CONTEXT;
  const Tensor input = tensor(&c, job.input);
  const int item = get_local_id(0);
  const int units = get_local_size(0) / a.slices;
  const int slice = a.keeps_run ? item / units : item % a.slices;
  const int unit = get_group_id(0) * units + (a.keeps_run ? item % units : item / a.slices);
  const int vectors = divide_up(a.run, kLanes);
  const int in_run = a.keeps_run ? unit % vectors * kLanes : 0;
  const int index = a.keeps_run ? unit / vectors * a.run + in_run : unit;

  Total total = empty_total(a.combination);
  if (unit < a.units) {
    const int start = place_of(&c, a.kept, index);
    for (int i = slice; i < a.loads; i += a.slices) {
      const int along = a.keeps_run ? in_run : i % vectors * kLanes;
      const int term = a.keeps_run ? i : i / vectors * a.run + along;
      const float4 stored = load(input, start + place_of(&c, a.reduced, term), a.run - along);
      combine_lanes(&total, a.combination, stored - a.affine.zero, a.run - along);
    }
  }
  totals[item] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (unit < a.units && slice == 0) {
    total = merged(totals + item, a.keeps_run ? units : 1, a.slices, a.combination);
    if (!a.keeps_run) total = across_lanes(total, a.combination);
    finish(&c, index, a.keeps_run ? a.run - in_run : 1, value_of(total) * a.affine.scale);
  }
}

// A work-item's share of a row: the elements from `first` to `end`, four in every `step`.
typedef struct {
  int row;
  int first;
  int end;
  int step;
} Share;

INLINE Share own_share(const struct RowArguments* a) {
  const int row = min((int)(get_global_id(0) / a->slices), a->rows);
  const int start = row * a->length;
  const Share share = {row, start + get_local_id(0) % a->slices * kLanes,
                       row < a->rows ? start + a->length : 0, a->slices * kLanes};
  return share;
}

// What all that share the row have put in `totals`, in every lane.
INLINE float4 of_row(local const Total* totals, const struct RowArguments* a, int combination) {
  local const Total* first = totals + get_local_id(0) / a->slices * a->slices;
  return value_of(across_lanes(merged(first, 1, a->slices, combination), combination));
}

// The scale has beta's sign, and beta here is its magnitude.
kernel void softmax(PARAMETERS(RowArguments)) {
  local Total maxima[kLargestGroup];
  local Total sums[kLargestGroup];
  const Context c = CONTEXT;
  const Tensor input = tensor(&c, job.input);
  const Share share = own_share(&a);

  Total total = empty_total(kLargest);
  for (int at = share.first; at < share.end; at += share.step) {
    combine(&total, kLargest, real(load(input, at, share.end - at), a.affine));
  }
  maxima[get_local_id(0)] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  const float4 largest = of_row(maxima, &a, kLargest);

  total = empty_total(kSum);
  for (int at = share.first; at < share.end; at += share.step) {
    const float4 shifted = (real(load(input, at, share.end - at), a.affine) - largest) * a.beta;
    combine_lanes(&total, kSum, exp(shifted), share.end - at);
  }
  sums[get_local_id(0)] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  const float4 sum = of_row(sums, &a, kSum);

  for (int at = share.first; at < share.end; at += share.step) {
    const float4 shifted = (real(load(input, at, share.end - at), a.affine) - largest) * a.beta;
    finish(&c, at, share.end - at, a.logarithm ? shifted - log(sum) : exp(shifted) / sum);
  }
}

// The input of a dynamic-range product, by ops::DynamicQuantization.
kernel void quantize_rows(PARAMETERS(RowArguments)) {
  local Total minima[kLargestGroup];
  local Total maxima[kLargestGroup];
  const Context c = CONTEXT;
  const Tensor input = tensor(&c, job.input);
  const Share share = own_share(&a);

  Total lowest = empty_total(kSum);  // The range includes zero.
  Total highest = lowest;
  for (int at = share.first; at < share.end; at += share.step) {
    const float4 values = load(input, at, share.end - at);
    combine(&lowest, kSmallest, values);
    combine(&highest, kLargest, values);
  }
  minima[get_local_id(0)] = lowest;
  maxima[get_local_id(0)] = highest;
  barrier(CLK_LOCAL_MEM_FENCE);
  const float4 low = of_row(minima, &a, kSmallest);
  const float step = divide(of_row(maxima, &a, kLargest) - low, (float4)255).s0;
  const float scale = step < FLT_MIN ? 1.0f : step;
  const float multiplier = divide((float4)1, (float4)scale).s0;
  struct Rounding rounding = {-INFINITY, INFINITY, 1, multiplier, 0, 0, 255};
  rounding.zero = rounded(-low, rounding).s0;

  if (share.row < a.rows && get_local_id(0) % a.slices == 0) {
    const struct Affine range = {scale, rounding.zero};
    ((global struct Affine*)(arena + job.ranges.offset))[share.row] = range;
  }
  for (int at = share.first; at < share.end; at += share.step) {
    store(&c, at, share.end - at, rounded(load(input, at, share.end - at), rounding));
  }
}
