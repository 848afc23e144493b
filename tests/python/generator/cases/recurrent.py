"""LSTMs, simple recurrent layers and SVDF, over several calls so that their state counts."""

import numpy as np

from generator import Type, case, options

NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
FORMS = ["float", "dynamic", "dynamic_uint8"]


def size(g):
    return g.integer(1, 9) if g.chance(0.7) else g.pick(15, 16, 17, 33, 70)


def prepare(g, form):
    g.calls = 3
    # A value that rounds the other way as it is quantized moves a sum by a whole step.
    g.tolerance = 1e-4 if form == "float" else 2e-2
    return {"asymmetric_quantize_inputs": g.chance()}


def matrix(g, form, *shape):
    reach = g.uniform(0.5, 1.5) / np.sqrt(shape[-1])
    if form == "float":
        return g.weights(shape, within=(-reach, reach))
    stored = g.random.randint(-127, 128, shape).astype(np.int8)
    if form == "dynamic_uint8":
        return g.constant(stored.view(np.uint8), Type("uint8", reach / 127))
    return g.constant(stored, Type("int8", reach / 127))


def vector(g, count):
    return g.weights([count], within=(-1, 1))


def sequence(g, batch, time_major):
    steps = g.integer(1, 5) if g.chance(0.8) else 30
    return [steps, batch] if time_major else [batch, steps]


def activation(g, *more):
    return {"fused_activation_function": g.pick(TANH, TANH, RELU, RELU6, RELU_N1_TO_1, *more)}


def rnn_tensors(g, form, batch, depth, units):
    weights = [matrix(g, form, units, depth), matrix(g, form, units, units)]
    return [*weights, vector(g, units), g.variable([batch, units])]


@case(op=["RNN", "UNIDIRECTIONAL_SEQUENCE_RNN"], form=FORMS)
def rnn(g, op, form):
    batch, depth, time_major = g.integer(1, 4), size(g), g.chance()
    settings = {**prepare(g, form), **activation(g, NONE)}
    if op == "RNN":
        rows, settings = [batch], options("RNN", **settings)
    else:
        rows = sequence(g, batch, time_major)
        settings = options("SequenceRNN", time_major=time_major, **settings)
    tensors = [g.input([*rows, depth]), *rnn_tensors(g, form, batch, depth, size(g))]
    g.output(g.op(op, tensors, "float32", settings))


@case(form=["float"], auxiliary=["none", "weighted", "backward"])
@case(form=["dynamic"], auxiliary=["none", "weighted"])
def bidirectional_rnn(g, form, auxiliary):
    batch, depth, merge = g.integer(1, 3), size(g), g.chance()
    time_major = auxiliary == "backward" or (form == "float" and g.chance())
    rows, units = sequence(g, batch, time_major), [size(g), size(g)]
    tensors = [g.input([*rows, depth])]
    for count in units:
        tensors += rnn_tensors(g, form, batch, depth, count)
    tensors.append(None if auxiliary == "none" else g.input([*rows, depth]))
    tensors += [matrix(g, form, n, depth) if auxiliary == "weighted" else None for n in units]
    settings = {"time_major": time_major, "merge_outputs": merge, **prepare(g, form)}
    settings = options("BidirectionalSequenceRNN", **settings, **activation(g))
    g.output(*g.op("BIDIRECTIONAL_SEQUENCE_RNN", tensors, ["float32"] * (2 - merge), settings))


class Cell:
    """Draws which of an LSTM's optional parts it has."""

    def __init__(self, g, **fixed):
        self.coupled, self.peepholes, self.projects = g.chance(0.3), g.chance(0.4), g.chance(0.4)
        self.normalizes, self.diagonal = g.chance(0.3), False
        vars(self).update(fixed)
        # Normalizing very few sums magnifies their rounding.
        self.cells = g.pick(8, 16, 32) if self.normalizes else size(g)
        self.outputs = size(g) if self.projects else self.cells

    def gates(self, draw, present=True, count=4):
        kept = [present and not (gate == 0 and self.coupled) for gate in range(count)]
        return [draw() if keep else None for keep in kept]

    def weights(self, g, form, depth):
        def recurrent():
            if self.diagonal:
                return vector(g, self.cells)
            return matrix(g, form, self.cells, self.outputs)

        return [
            *self.gates(lambda: matrix(g, form, self.cells, depth)),
            *self.gates(recurrent),
            *self.gates(lambda: matrix(g, form, self.cells), self.peepholes, 3),
            *self.gates(lambda: vector(g, self.cells)),
            matrix(g, form, self.outputs, self.cells) if self.projects else None,
            vector(g, self.outputs) if self.projects and g.chance() else None,
        ]

    def states(self, g, batch):
        return [g.variable([batch, self.outputs]), g.variable([batch, self.cells])]


def clips(g):
    return {"cell_clip": g.pick(0, 0.5, 10), "proj_clip": g.pick(0, 0.2)}


def lstm_rows_and_options(g, op, batch, **settings):
    if op == "LSTM":
        return [batch], options("LSTM", **settings, **clips(g))
    time_major = g.chance()
    table = options("UnidirectionalSequenceLSTM", time_major=time_major, **settings, **clips(g))
    return sequence(g, batch, time_major), table


def add_lstm(g, op, form, cell):
    batch, depth = g.integer(1, 4), size(g)
    rows, settings = lstm_rows_and_options(g, op, batch, **prepare(g, form), **activation(g))
    states = cell.states(g, batch)
    tensors = [g.input([*rows, depth]), *cell.weights(g, form, depth), *states]
    if cell.normalizes or g.chance():
        tensors += cell.gates(lambda: vector(g, cell.cells), cell.normalizes)
    return g.op(op, tensors, "float32", settings), states


@case(op=["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"], form=FORMS, variant=["plain", "any"])
def lstm(g, op, form, variant):
    plain = dict.fromkeys(["coupled", "peepholes", "projects", "normalizes"], False)
    g.output(add_lstm(g, op, form, Cell(g, **(plain if variant == "plain" else {})))[0])


@case()
def diagonal_lstm(g):
    cell = Cell(g, diagonal=True, projects=False)
    g.output(add_lstm(g, "UNIDIRECTIONAL_SEQUENCE_LSTM", "float", cell)[0])


@case(form=FORMS[:2], auxiliary=["none", "weighted", "backward"])
def bidirectional_lstm(g, form, auxiliary):
    depth, time_major, merge = size(g), g.chance(), g.chance()
    batch = 1 if merge and not time_major else g.integer(1, 3)
    rows, cells = sequence(g, batch, time_major), [Cell(g, normalizes=False)] * 2
    tensors = [g.input([*rows, depth])]
    tensors += [each for cell in cells for each in cell.weights(g, form, depth)]
    tensors += [each for cell in cells for each in cell.states(g, batch)]
    tensors.append(None if auxiliary == "none" else g.input([*rows, depth]))
    for cell in cells:
        tensors += cell.gates(
            lambda c=cell: matrix(g, form, c.cells, depth), auxiliary == "weighted"
        )
    settings = {"time_major": time_major, "merge_outputs": merge, **prepare(g, form), **clips(g)}
    settings = options("BidirectionalSequenceLSTM", **settings, **activation(g))
    g.output(*g.op("BIDIRECTIONAL_SEQUENCE_LSTM", tensors, ["float32"] * (2 - merge), settings))


def integers(g, shape, dtype, reach, scale):
    return g.weights(shape, Type(dtype, scale), (-reach, reach))


def add_integer_lstm(g, op, cell, cell_bits, gain=1):
    normalizes, projects = cell.normalizes, cell.projects
    if cell.peepholes:
        cell.outputs = cell.cells  # LiteRT sizes its peepholes by the outputs.
    batch, depth, cells = g.integer(1, 3), size(g), cell.cells
    rows, settings = lstm_rows_and_options(g, op, batch, fused_activation_function=TANH)
    x = g.input([*rows, depth], g.type("qint8", g.pick(2, 20) * gain))
    hidden = Type("int8", g.uniform(0.008, 0.01), g.integer(-5, 5))
    state = Type("int8", g.uniform(0.02, 0.03), g.integer(-5, 5)) if projects else hidden
    weights = cell.gates(lambda: matrix(g, "dynamic", cells, depth))
    norms = cell.gates(lambda: integers(g, [cells], "int16", 1, 1 / 32000), normalizes)

    def bias(gate):
        scale = (
            norms[gate].type.scale / 1024 if normalizes else x.type.scale * weights[gate].type.scale
        )
        return integers(g, [cells], "int32", 1, scale)

    tensors = [x, *weights, *cell.gates(lambda: matrix(g, "dynamic", cells, cell.outputs))]
    tensors += cell.gates(lambda: integers(g, [cells], "int16", 0.5, 1 / 60000), cell.peepholes, 3)
    tensors += [each and bias(gate) for gate, each in enumerate(weights)]
    if projects:
        tensors.append(matrix(g, "dynamic", cell.outputs, cells))
        scale = hidden.scale * tensors[-1].type.scale
        tensors.append(integers(g, [cell.outputs], "int32", 0.3, scale) if g.chance() else None)
    else:
        tensors += [None, None]
    tensors.append(g.variable([batch, cell.outputs], state))
    tensors.append(g.variable([batch, cells], Type("int16", 2.0**-cell_bits)))
    sums = [g.tensor(Type("int16", x.type.scale * g.uniform(0.01, 0.02)), [0]) for _ in range(4)]
    inner = [*sums, g.tensor(hidden, [0])]
    g.output(g.op(op, [*tensors, *norms], state, settings, intermediates=inner))
    return tensors[-2:]


@case(op=["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"], coupled=[False, True])
def plain_integer_lstm(g, op, coupled):
    g.calls, g.steps = 5, 0
    cell = Cell(g, coupled=coupled, peepholes=False, projects=False, normalizes=False)
    g.output(*add_integer_lstm(g, op, cell, g.integer(9, 15), g.pick(1, 1, 30)))


@case(op=["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"], normalizes=[False, True], projects=[False, True])
def integer_lstm(g, op, normalizes, projects):
    g.calls, g.steps = 3, 3  # LiteRT's 16-bit logistic and tanh are approximations.
    cell = Cell(g, normalizes=normalizes, projects=projects)
    cell.peepholes |= not (normalizes or projects)
    add_integer_lstm(g, op, cell, g.integer(10, 13))


@case(form=["float", "stateful", "uint8"])
def basic_lstm(g, form):
    g.calls, g.steps = 3, 1
    batch, depth, cells = g.integer(1, 3), size(g), size(g)
    if form == "uint8":
        unit, kept, sums = Type("uint8", 2**-7, 128), Type("int16", 2**-11), Type("int16", 2**-12)
        weights = g.weights([4 * cells, depth + cells], g.type("quint8", 0.5))
        bias = integers(g, [4 * cells], "int32", 1, unit.scale * weights.type.scale)
    else:
        unit = kept = sums = "float32"
        weights, bias = matrix(g, "float", 4 * cells, depth + cells), vector(g, 4 * cells)
    state = g.variable if form == "stateful" else g.input
    tensors = [g.input([batch, depth], unit), state([batch, cells], unit), weights, bias]
    settings = options("LSTM", fused_activation_function=TANH, kernel_type=1)
    results = g.op(
        "LSTM", [*tensors, state([batch, cells], kept)], [unit, kept, unit, sums], settings
    )
    g.output(*(results[::2] if form == "uint8" else results))


@case(form=[*FORMS, "integer"])
def svdf(g, form):
    batch, depth, units, rank, memory = g.integer(1, 3), size(g), size(g), g.integer(1, 3), size(g)
    filters, settings = units * rank, {"rank": rank, **prepare(g, form), **activation(g, NONE)}
    g.calls = min(memory + 2, 12)
    if form == "integer":
        settings["fused_activation_function"] = RELU
        kept, result = Type("int16", g.uniform(2e-4, 4e-3)), g.type("qint8")
        x, time = (
            g.input([batch, depth], "qint8"),
            integers(g, [filters, memory], "int16", 0.5, 2e-3),
        )
        features = matrix(g, "dynamic", filters, depth)
        bias = integers(g, [units], "int32", 1, kept.scale * time.type.scale)
    else:
        kept = result = "float32"
        x, features = g.input([batch, depth]), matrix(g, form, filters, depth)
        time, bias = matrix(g, form, filters, memory), vector(g, units)
    state = g.variable([batch, filters * memory], kept)
    tensors = [x, features, time, bias if g.chance(0.8) else None, state]
    g.output(g.op("SVDF", tensors, result, options("SVDF", **settings)))
    if form == "float":
        g.output(state)


@case(use=["output", "only_output", "read_after"])
def state_is_visible(g, use):
    output, states = add_lstm(g, "UNIDIRECTIONAL_SEQUENCE_LSTM", "float", Cell(g))
    if use != "only_output":
        g.output(output)
    g.output(*(g.op("SIN", [state]) if use == "read_after" else state for state in states))


@case(source=["input", "computed", "shared"])
def state_is_given(g, source):
    g.calls, g.tolerance = 3, 1e-4
    batch, depth, units = g.integer(1, 3), size(g), size(g)
    state = g.variable([batch, units]) if source != "input" else g.input([batch, units])
    state.table.isVariable = True
    if source == "computed":
        g.op("SIN", [g.input([batch, units])], state)
    for _ in range(2 if source == "shared" else 1):
        tensors = [
            g.input([batch, depth]),
            *rnn_tensors(g, "float", batch, depth, units)[:3],
            state,
        ]
        g.output(g.op("RNN", tensors, "float32", options("RNN", **activation(g))))


def over_sequence(x, time_major, backward, advance):
    """Stacks what `advance` gives for each step's rows."""
    steps = x if time_major else x.swapaxes(0, 1)
    order = -1 if backward else 1
    result = np.stack([advance(rows) for rows in steps[::order]])[::order]
    return result if time_major else result.swapaxes(0, 1)


@case(
    form=["float"],
    oracle="In batch-major order, LiteRT ignores an auxiliary input that has no weights.",
)
@case(form=["dynamic"], oracle="In time-major order, LiteRT repeats the sequence for each step.")
def bidirectional_rnn_by_formula(g, form):
    batch, depth, units, time_major = g.integer(1, 3), size(g), size(g), form == "dynamic"
    rows, settings = sequence(g, batch, time_major), prepare(g, form)
    inputs = [g.input([*rows, depth], within=(-1, 1)) for _ in range(2)]
    layers = [rnn_tensors(g, form, batch, depth, units) for _ in range(2)]
    settings |= {"time_major": time_major, "fused_activation_function": TANH}
    tensors = [inputs[0], *layers[0], *layers[1], inputs[1], None, None]
    settings = options("BidirectionalSequenceRNN", **settings)
    g.output(*g.op("BIDIRECTIONAL_SEQUENCE_RNN", tensors, ["float32"] * 2, settings))
    kept = [np.zeros((batch, units))] * 2

    def direction(way):
        weights, recurrent, bias = (each.real for each in layers[way][:3])

        def advance(x):
            kept[way] = np.tanh(x @ weights.T + kept[way] @ recurrent.T + bias)
            return kept[way]

        return over_sequence(inputs[way].real, time_major, way, advance)

    return lambda: (direction(0), direction(1))


@case(function=[NONE], oracle="Without an activation, LiteRT reads memory that it has not written.")
@case(
    function=[TANH],
    oracle="With merged outputs in batch-major order, LiteRT misplaces the states of a batch.",
)
def bidirectional_lstm_by_formula(g, function):
    prepare(g, "float")
    batch, depth = g.integer(1, 3), size(g)
    cell = Cell(g, coupled=False, peepholes=False, projects=False, normalizes=False)
    x = g.input([batch, g.integer(1, 4), depth], within=(-1, 1))
    layers = [cell.weights(g, "float", depth) for _ in range(2)]
    tensors = [x, *layers[0], *layers[1], *cell.states(g, batch), *cell.states(g, batch)]
    settings = {"fused_activation_function": function, "merge_outputs": True, "time_major": False}
    settings = options("BidirectionalSequenceLSTM", **settings)
    g.output(g.op("BIDIRECTIONAL_SEQUENCE_LSTM", tensors + [None] * 9, "float32", settings))
    activate = np.tanh if function == TANH else np.positive
    outputs, cells = np.zeros((2, 2, batch, cell.cells))

    def direction(way):
        layer = [each and each.real for each in layers[way]]

        def advance(rows):
            sums = [
                rows @ layer[i].T + outputs[way] @ layer[4 + i].T + layer[11 + i] for i in range(4)
            ]
            admit, forget, _, reveal = 1 / (1 + np.exp(-np.array(sums)))
            cells[way] = forget * cells[way] + admit * activate(sums[2])
            outputs[way] = reveal * activate(cells[way])
            return outputs[way].copy()

        return over_sequence(x.real, False, way, advance)

    return lambda: np.concatenate([direction(0), direction(1)], -1)
