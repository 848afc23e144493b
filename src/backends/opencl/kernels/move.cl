// One strided block copy (graph/move.h). Neighbouring work-items write neighbouring units.

#define COPY(Unit) ((global Unit*)output)[to] = ((global const Unit*)input)[from]

kernel void move(PARAMETERS(MoveArguments)) {
  if (get_global_id(0) >= job.items) return;
  const Context c = CONTEXT;
  global const struct Axis* axis = (global const struct Axis*)(constants + a.layout.axes);
  int from = a.from;
  int to = a.to;
  for (int i = 0, index = get_global_id(0); i < a.layout.rank; ++i, ++axis) {
    from += index % axis->count * axis->stride;
    to += index % axis->count * axis->output_stride;
    index /= axis->count;
  }
  global const uchar* input = tensor(&c, job.input).data;
  global uchar* output = arena + job.output.offset;
  if (a.unit == 16) COPY(uint4);
  if (a.unit == 8) COPY(uint2);
  if (a.unit == 4) COPY(uint);
  if (a.unit == 2) COPY(ushort);
  if (a.unit == 1) COPY(uchar);
}
