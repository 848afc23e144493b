"""Subgraphs and variables."""

from generator import case, options


@case(dtype=["float32", "int32"], grows=[False, True])
def while_loop(g, dtype, grows):
    shape = g.shape(1, 3)
    condition, body = g.subgraph(), g.subgraph()
    count, _ = condition.input([], "int32"), condition.input(shape, dtype)
    condition.output(condition.op("GREATER", [count, condition.constant(0)], "bool"))
    count, x = body.input([], "int32"), body.input(shape, dtype)
    step = body.weights(shape, dtype)
    if grows:
        x = body.op("CONCATENATION", [x, step], settings=options("Concatenation", axis=0))
    else:
        x = body.op("ADD", [x, step], settings=options("Add"))
    body.output(body.op("SUB", [count, body.constant(1)], settings=options("Sub")), x)
    loop = options("While", cond_subgraph_index=condition.index, body_subgraph_index=body.index)
    inputs = [g.input([], "int32", (0, 4)), g.input(shape, dtype)]
    g.output(*g.op("WHILE", inputs, ["int32", dtype], loop))
    g.calls = 4


@case(dtype=["float32", "qint8", "qint16", "int32", "int64", "bool"])
def variable(g, dtype):
    """Each call returns the input of the one before."""
    shape, dtype = g.shape(), g.type(dtype)

    def handle(graph):
        names = options("VarHandle", container="c", shared_name="last")
        return graph.op("VAR_HANDLE", [], graph.tensor("resource", []), names)

    start = g.subgraph()
    start.op("ASSIGN_VARIABLE", [handle(start), start.weights(shape, dtype)], [])
    g.op("CALL_ONCE", [], [], options("CallOnce", init_subgraph_index=start.index))
    last = handle(g)
    g.output(g.op("READ_VARIABLE", [last], dtype))
    g.op("ASSIGN_VARIABLE", [last, g.input(shape, dtype)], [])
    g.calls, g.steps = 4, 0
