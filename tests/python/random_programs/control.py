"""The steps that hold functions or use traced indices: loops, branches, custom rules, windows and solves."""

from .program import ROUNDING, listed, names_in
from .rules import rule, steady
from .writer import Unsuitable

# What JAX cannot differentiate in both modes.
BEYOND_JAX = ["while_loop", "traced_fori_loop", "custom_rule"]


def scalar_of(writer, kinds):
    """A scalar whose jumps fall on the same side in every library."""
    x = writer.pick(kinds, lambda value: value.size and steady(value))
    return writer.emit(f"{x}.ravel()[{writer.random.randrange(x.size)}]", exact=True) if x.rank else x


def integer(writer, low, high):
    """An expression for a scalar that depends on the data, from low up to before high."""
    x, dtype = scalar_of(writer, "fib"), writer.random.choice(["int32", "int64"])
    whole = f"({x} * 37 + 0.137)" if x.kind == "f" else x
    return f"({whole}.astype({dtype!r}) % {high - low} + {low})"


def loop_tolerance(writer, value):
    """Any rounding in a body may reach any float that it carries."""
    return max(value.tolerance, *(ROUNDING[name] for name in writer.floats)) if value.kind == "f" else 0.0


def parameter_like(writer, value):
    return writer.parameter(value.shape, value.dtype, loop_tolerance(writer, value))


def fitted(writer, model):
    """A recent value, brought to another's type."""
    x = writer.partner(model, model.dtype)
    if x.shape == model.shape:
        return x
    if writer.require_room(x.shape, model.shape) != model.shape:
        x = writer.emit(f"{x}.ravel()[0]" if x.size else f"np.zeros((), {x.dtype!r})", exact=True)
    return writer.emit(f"np.broadcast_to({x}, {model.shape})", exact=True)


def changed(writer, carry, others, trips):
    """A carry's next value. Floats move a little at a time, so that errors do not grow."""
    twins = [x for x in others if (x.shape, x.dtype) == (carry.shape, carry.dtype)]
    if writer.chance(0.15):
        return writer.random.choice(twins)
    if carry.size and carry.rank and writer.chance(0.4):
        return updated(writer, carry, 1 / max(trips, 2))
    if carry.kind == "i" and writer.chance(0.5):
        return writer.emit(f"{carry} + 1", exact=True)
    x = fitted(writer, carry)
    return writer.emit(f"{carry} + np.sin({x}) / {max(trips, 2)}") if carry.kind == "f" else x


def loop_body(writer, trips, leading=(), trailing=(), stacks=False):
    """The first carries; and the name, source and outputs of a function of (leading, carries, trailing)."""
    firsts = [writer.pick() for _ in range(writer.random.randint(1, 3))]
    carries = [parameter_like(writer, x) for x in firsts]

    def outputs():
        rows = writer.choose_outputs(2) if stacks else ()
        return (*(changed(writer, carry, carries, trips) for carry in carries), *rows)

    return firsts, *writer.function([*leading, *carries, *trailing], trips, outputs)


def emit_loop(writer, call, outputs, source):
    writer.emit_many(call, [loop_tolerance(writer, x) for x in outputs], source)


@rule(4)
def scan(writer):
    first = writer.pick("fib", lambda value: value.rank > 0)
    length, arrays = first.shape[0], [first]
    if writer.chance(0.4):
        arrays.append(writer.emit(f"np.arange({length})", exact=True))
    rows = [writer.parameter(x.shape[1:], x.dtype, x.tolerance) for x in arrays]
    firsts, name, source, outputs = loop_body(writer, length, trailing=rows, stacks=True)
    step = f"lambda c, x: (lambda r: (r[:{len(firsts)}], r[{len(firsts)}:]))({name}(*c, *x))"
    call = f"lax.scan({step}, ({listed(firsts)}), ({listed(arrays)}), reverse={writer.chance(0.3)})"
    emit_loop(writer, f"sum({call}, ())", outputs, source)


def counted_loop(writer, trips, template):
    firsts, name, source, outputs = loop_body(writer, trips, leading=[writer.parameter((), "int64")])
    call = template.format(step=f"lambda i, c: {name}(np.asarray(i, 'int64'), *c)", firsts=listed(firsts))
    emit_loop(writer, call, outputs, source)


@rule(1.5)
def fori_loop(writer):
    low, trips = writer.random.randint(-1, 2), writer.random.choice([0, 1, 2, 3, 5, 20])
    counted_loop(writer, trips, f"lax.fori_loop({low}, {low + trips}, {{step}}, ({{firsts}}))")


@rule(1.5)
def traced_fori_loop(writer):
    most = writer.random.choice([3, 6, 12, 150])
    low, high = integer(writer, 0, 2), integer(writer, -1, most)
    bounds = f"{low}.astype('int64'), {high}.astype('int64')"
    counted_loop(writer, most, f"lax.fori_loop({bounds}, {{step}}, ({{firsts}}))")


@rule(2)
def while_loop(writer):
    """It would never end for a sample that ran on past its own last step."""
    most = writer.random.choice([3, 6, 12, 80])
    count = integer(writer, 0, most)
    step = "lambda s: (s[0] + 1, ({step})(s[0], s[1]))"
    counted_loop(writer, most, f"lax.while_loop(lambda s: s[0] != {count}, {step}, (0, ({{firsts}})))[1]")


@rule(4)
def branch(writer):
    count = writer.random.choice([2, 2, 2, 3, 4])
    given = [writer.pick() for _ in range(writer.random.randint(1, 2))]
    choice = f"{scalar_of(writer, 'f')} > 0.137" if count == 2 else integer(writer, -1, count + 1)
    functions = []
    for _ in range(count):
        parameters = [parameter_like(writer, x) for x in given]
        outputs = lambda own=parameters: tuple(changed(writer, x, own, 1) for x in own)
        functions.append(writer.function(parameters, 1, outputs))
    names = listed(name for name, _, _ in functions)
    call = f"lax.cond({choice}, {names}" if count == 2 else f"lax.switch({choice}, [{names}]"
    emit_loop(writer, f"{call}, {listed(given)})", given, "".join(source for _, source, _ in functions))


@rule(1)
def map_rows(writer):
    x = writer.pick("fib", lambda value: value.rank > 0)
    name, source, outputs = writer.function([writer.parameter(x.shape[1:], x.dtype, x.tolerance)], x.shape[0])
    writer.emit_many(f"lax.map({name}, {x})", [value.tolerance for value in outputs], source)


@rule(1)
def checkpoint(writer):
    x = writer.pick()
    name, source, outputs = writer.function([writer.parameter(x.shape, x.dtype, x.tolerance)], 1)
    writer.emit_many(f"lib.checkpoint({name})({x})", [value.tolerance for value in outputs], source)


# The function itself has no derivative, so one that is right has come from the rule.
CUSTOM_RULES = [
    "{g} = lib.custom_jvp({blind})\n{g}.defjvp(lambda p, t: lib.jvp({f}, p, t))\n",
    "{g} = lib.custom_jvp({blind})\n{g}.defjvp(lambda p, t: ({g}(*p), lib.jvp({f}, p, t)[1]))\n",
    "{g} = lib.custom_vjp({blind})\n"
    "{g}.defvjp(lambda *p: ({g}(*p), p), lambda p, ct: lib.vjp({f}, *p)[1](ct))\n",
]


@rule(2)
def custom_rule(writer):
    """Its floats are arguments, and it closes over the rest."""
    visible = [*writer.inputs, *writer.values]
    inner, source, outputs = writer.function([], 1, lambda: (writer.pick("f"),))
    visible += [x for x in writer.inputs if x not in visible]
    floats = [x for x in visible if x.kind == "f" and x.name in names_in(source)]
    if not floats:
        raise Unsuitable
    f, g = writer.name("f"), writer.name("f")
    source = source.replace(f"def {inner}()", f"def {f}({listed(floats)})", 1)
    blind = f"lambda *p: lax.stop_gradient({f}(*p))"
    source += writer.random.choice(CUSTOM_RULES).format(f=f, g=g, blind=blind)
    writer.emit_many(f"{g}({listed(floats)})", [outputs[0].tolerance], source)


def random_window(writer, x):
    """Starts, some of them out of range, and a shape."""
    shape = tuple(
        writer.random.choice([1, 1, extent, writer.random.randint(1, extent)]) for extent in x.shape
    )
    starts = [f"{integer(writer, -2, extent + 2)}.astype('int32')" for extent in x.shape]
    return listed(start if writer.chance(0.7) else "np.asarray(0, 'int32')" for start in starts), shape


def updated(writer, x, scale=1.0):
    if writer.chance(0.3):
        starts, shape = random_window(writer, x)
        template = f"lax.dynamic_update_slice({x}, {{}}, ({starts}))"
    else:
        axis = writer.random.randrange(x.rank)
        index = integer(writer, -x.shape[axis], x.shape[axis] + 1) if writer.chance(0.8) else 0
        method = writer.random.choice(["set", "add"] if x.kind != "b" else ["set"])
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        template = f"at({x})[{':, ' * axis}{index}].{method}({{}})"
    update = writer.obtain(shape, x.dtype)
    return writer.emit(template.format(f"np.sin({update}) * {scale}" if x.kind == "f" else update))


@rule(3)
def update_window(writer):
    updated(writer, writer.pick("fib", lambda value: value.rank and value.size))


@rule(4)
def read_window(writer):
    x = writer.pick("fib", lambda value: value.rank and value.size)
    if writer.chance(0.3):
        starts, shape = random_window(writer, x)
        writer.emit(f"lax.dynamic_slice({x}, ({starts}), {shape})", exact=True)
        return
    axis = writer.random.randrange(x.rank)
    if writer.chance(0.3):
        indices = writer.pick("i", lambda value: value.rank)
        writer.require_room(x.shape[:axis] + indices.shape + x.shape[axis + 1 :])
        index = f"{indices}.astype('int32') % {x.shape[axis]}"
    else:
        index = integer(writer, -x.shape[axis], x.shape[axis])
    writer.emit(f"np.asarray({x})[{':, ' * axis}{index}]", exact=True)


@rule(1.5)
def linear_algebra(writer):
    """The matrix is near a rolled identity, so it is well conditioned and needs pivoting."""
    order, dtype = writer.extent(), writer.dtype("f")
    if not 0 < order <= 33:
        raise Unsuitable
    noise, eye = writer.obtain((order, order), dtype), f"np.eye({order}, dtype={dtype!r})"
    shift = writer.random.randrange(order)
    a = writer.emit(f"np.concatenate([{eye}[{shift}:], {eye}[:{shift}]]) + np.sin({noise}) / {2 * order}")
    template = writer.random.choice([
        "np.linalg.solve({a}, {b})", "np.linalg.inv({a})", "np.linalg.det({a})",
        "np.linalg.slogdet({a})[1]", "np.linalg.cholesky({a} @ {a}.T)"])  # fmt: skip
    b = writer.obtain((order, writer.extent())[: writer.random.randint(1, 2)], dtype)
    writer.emit(template.format(a=a, b=b))
