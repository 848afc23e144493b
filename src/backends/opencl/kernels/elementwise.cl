// An epilogue on its own, for elementwise nodes that follow no other kernel.

kernel void elementwise(PARAMETERS(ElementwiseArguments)) {
  if (get_global_id(0) >= job.items) return;
  const Context c = CONTEXT;
  const int index = get_global_id(0) * kLanes;
  const int count = a.elements - index;
  finish(&c, index, count, load_broadcast(&c, tensor(&c, job.input), a.layout, index, count));
}
