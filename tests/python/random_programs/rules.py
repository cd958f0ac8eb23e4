"""The kinds of step. A rule adds one or a few steps to a Writer, or raises Unsuitable."""

import dataclasses
import math

import reference

from .program import DOUBLE, listed
from .writer import Unsuitable


@dataclasses.dataclass(frozen=True)
class Rule:
    name: str
    weight: float
    write: object


RULES = []


def rule(weight):
    def register(write):
        RULES.append(Rule(write.__name__, weight, write))
        return write

    return register


def steady(value):
    """Whether a jump in this value falls on the same side in every library."""
    return value.tolerance <= DOUBLE


def steady_double(value):
    """For a step that rounds before it jumps."""
    return steady(value) and value.dtype != "float32"


# Each row: a name, a weight, the kinds of operand, how the result rounds, and templates. In these, x, y and z
# are operands of one dtype that broadcast, and c is a literal. The odd offsets keep jumps away from ties.
# fmt: off
POINTWISE = [
    ("arithmetic", 22, "f", "rounds", [
        "{x} + {y}", "{x} - {y}", "{x} * {y}", "{x} * {y} + {z}", "{x} - {y} * {z}", "{x} * {c} + {y}",
        "{c} - {x}", "{x} * {c}", "{x} / 3.0", "{x} / (1.0 + {y} * {y})", "{x} * {x}", "{x} ** 2", "{x} ** 3",
        "np.square({x} - {y})", "np.reciprocal(2.0 + np.sin({x}))", "(1.5 + {x} * {x}) ** -2"]),
    ("elementary", 10, "f", "rounds", [
        "np.sin({x})", "np.cos({x})", "np.sin({x}) * np.cos({x})", "np.tan(np.tanh({x}))", "np.tanh({x})",
        "np.exp(-{x} * {x})", "np.exp2(np.sin({x}))", "np.expm1(np.cos({x}))", "np.log(0.5 + {x} * {x})",
        "np.log2(1.0 + {x} * {x})", "np.log10(2.0 + np.cos({x}))", "np.log1p({x} * {x})", "lax.erf({x})",
        "np.sqrt(0.5 + {x} * {x})", "lax.rsqrt(1.0 + {x} * {x})", "np.cbrt(1.0 + {x} * {x})",
        "np.arcsin(0.7 * np.sin({x}))", "np.arccos(0.7 * np.tanh({x}))", "np.arctan({x})", "np.arcsinh({x})",
        "np.sinh(np.sin({x}))", "np.cosh(np.sin({x}))", "np.arccosh(2.0 + {x} * {x})",
        "np.arctanh(0.7 * np.cos({x}))", "np.arctan2({x}, 1.0 + {y} * {y})", "np.hypot({x}, 1.0 + {y} * {y})",
        "(2.0 + np.sin({x})) ** np.cos({y})", "(1.0 + {x} * {x}) ** -0.75", "np.logaddexp({x}, {y})"]),
    ("remainders", 1, "f", "steps", [
        "np.copysign({x}, {y} + 0.137)", "({x} + 0.137) % 0.75", "np.fmod({x} + 0.137, 1.0 + np.abs({y}))"]),
    ("kinks", 5, "f", "exact", [
        "-{x}", "np.abs({x})", "np.maximum({x}, {y})", "np.minimum({x}, {y})", "np.maximum({x}, 0.137)",
        "np.clip({x}, -0.613, 0.719)"]),
    ("stop_gradient", 1, "f", "rounds", ["lax.stop_gradient({x}) * {y}"]),
    ("thresholds", 5, "f", "jumps", [
        "{x} > 0.137", "{x} < {y} + 0.137", "{x} >= {y} - 0.291", "{x} <= -0.291",
        "np.floor({x} * 2 + 0.137)", "np.ceil({x} + 0.137)", "np.round({x} + 0.137)",
        "np.trunc({x} + 0.137)", "np.sign({x} + 0.137)",
        "({x} * 8 + 0.137).astype('int32')", "({x} * 8 + 0.137).astype('int64')"]),
    ("integers", 9, "i", "exact", [
        "{x} + {y}", "{x} - {y}", "{x} * {y}", "{x} * 3 + {y}", "{x} // ({y} | 1)", "{x} % ({y} | 1)",
        "{x} // 4", "{x} % 7", "-{x}", "np.abs({x})", "np.sign({x})", "~{x}", "{x} & {y}", "{x} | {y}",
        "{x} ^ {y}", "{x} << ({y} & 7)", "{x} >> ({y} & 7)", "{x} >> 2", "np.minimum({x}, {y})",
        "np.maximum({x}, {y})", "{x} ** 2", "{x} < {y}", "{x} >= 5", "{x} % 3 == {y} % 3", "{x} != {y}"]),
    ("logic", 3, "b", "exact", ["~{x}", "{x} & {y}", "{x} | {y}", "{x} ^ {y}", "{x} == {y}"]),
]
# fmt: on


def pointwise_rule(kinds, rounding, templates):
    suits = {"jumps": steady, "steps": steady_double}.get(rounding, lambda value: True)

    def write(writer):
        template, x = writer.random.choice(templates), writer.pick(kinds, suits)
        others = {name: writer.partner(x, x.dtype, suits) for name in "yz" if f"{{{name}}}" in template}
        if not all(map(suits, others.values())):
            raise Unsuitable
        writer.require_room(x.shape, *(value.shape for value in others.values()))
        expression = template.format(x=x, c=writer.literal(), **others)
        writer.emit(expression, exact=rounding == "exact", jumps=rounding == "jumps")

    return write


RULES += [Rule(name, weight, pointwise_rule(*row)) for name, weight, *row in POINTWISE]


@rule(5)
def where(writer):
    x = writer.pick()
    condition = writer.partner(x, "bool")
    shape = writer.require_room(x.shape, condition.shape)
    if x.kind == "f" and writer.chance(0.3):
        other = writer.literal()
    else:
        other = writer.partner(dataclasses.replace(x, shape=shape), x.dtype)
        writer.require_room(shape, other.shape)
    writer.emit("np.where({}, {}, {})".format(condition, *writer.random.sample([x, other], 2)), exact=True)


@rule(4)
def cast(writer):
    x = writer.pick()
    dtype = writer.dtype("f" if x.kind == "f" else "fffiib")
    if dtype == x.dtype:
        raise Unsuitable
    writer.cast(x, dtype)


@rule(13)
def reduce(writer):
    x = writer.pick("fib", lambda value: value.rank > 0)
    axes = writer.random.sample(range(x.rank), writer.random.choice([1, writer.random.randint(1, x.rank)]))
    count = math.prod(x.shape[axis] for axis in axes)
    choices = {"f": "sum sum sum mean max min prod", "i": "sum sum max min prod", "b": "any all sum"}
    name = writer.random.choice(choices[x.kind].split())
    if count == 0 and name in ("mean", "max", "min"):
        raise Unsuitable
    operand = f"1.0 + np.sin({x}) / {max(count, 2)}" if name == "prod" and x.kind == "f" else x
    options = "" if len(axes) == x.rank else f", axis={tuple(axes) if len(axes) > 1 else axes[0] - x.rank}"
    options += ", keepdims=True" * writer.chance(0.35)
    scale = f" / {count // 4}" if name == "sum" and x.kind == "f" and count > 16 else ""
    writer.emit(f"np.{name}({operand}{options}){scale}", exact=name in ("max", "min"))


@rule(3)
def normalise(writer):
    x = writer.pick("f", lambda value: value.rank > 0 and value.size > 0)
    along = f"axis={writer.axis(x.rank)}, keepdims=True"
    shifted = writer.emit(f"{x} - np.{writer.random.choice(['mean', 'max'])}({x}, {along})")
    writer.emit(f"{shifted} / np.sqrt(0.5 + np.mean({shifted} * {shifted}, {along}))")


def random_index(writer, extent):
    if extent and writer.chance(0.3):
        return str(writer.axis(extent))
    if writer.chance(0.25):
        return ":"
    step = writer.random.choice([1, 1, 1, 2, 3, -1, -1, -2])
    low, high = (writer.random.randint(0, (extent + 1) // 3) for _ in range(2))
    if writer.chance(0.04):
        low = extent + 1
    if step > 0:
        return f"{low or ''}:{-high or ''}:{step if step > 1 else ''}".removesuffix(":")
    return f"{-high - 1 if high else ''}:{low - 1 if low else ''}:{step}"


@rule(10)
def index(writer):
    x = writer.pick("fib", lambda value: value.rank > 0)
    count = writer.random.randint(1, x.rank)
    if writer.chance(0.3):
        items = ["...", *(random_index(writer, extent) for extent in x.shape[-count:])]
    else:
        items = [random_index(writer, extent) for extent in x.shape[:count]]
    if writer.chance(0.2):
        items.insert(writer.random.randint(0, len(items)), "None")
    writer.emit(f"{x}[{', '.join(items)}]", exact=True)


@rule(2)
def stencil(writer):
    x = writer.pick("fi", lambda value: value.rank > 0)
    before = "..., " * writer.chance(0.5)
    left, right = writer.random.choice([("1:", ":-1"), ("::-1", ":"), ("2:", ":-2")])
    writer.emit(f"{x}[{before}{left}] {writer.random.choice('-*')} {x}[{before}{right}]")


@rule(4)
def stack(writer):
    x = writer.pick()
    parts = [x, *(writer.obtain(x.shape, x.dtype) for _ in range(writer.random.randint(0, 3)))]
    writer.emit(f"np.stack([{listed(parts)}], axis={writer.axis(x.rank + 1)})", exact=True)


@rule(4)
def concatenate(writer):
    x = writer.pick("fib", lambda value: value.rank > 0)
    axis, parts = writer.axis(x.rank), [x]
    for _ in range(writer.random.randint(1, 2)):
        shape = list(x.shape)
        shape[axis] = writer.random.choice([shape[axis], writer.extent()])
        parts.insert(writer.random.randint(0, len(parts)), writer.obtain(shape, x.dtype))
    writer.emit(f"np.concatenate([{listed(parts)}], axis={axis})", exact=True)


@rule(4)
def reshape(writer):
    x = writer.pick()
    shape, rest = [], x.size
    for _ in range(writer.random.randint(0, 2)):
        shape.append(writer.random.choice([n for n in range(1, rest + 1) if rest % n == 0] or [2]))
        rest //= shape[-1]
    shape.insert(writer.random.randint(0, len(shape)), writer.random.choice([rest, -1]))
    writer.emit(f"{x}.reshape({tuple(shape)})", exact=True)


@rule(4)
def transpose(writer):
    x = writer.pick("fib", lambda value: value.rank > 1)
    order, pair = writer.random.sample(range(x.rank), x.rank), f"{writer.axis(x.rank)}, {writer.axis(x.rank)}"
    forms = [
        f"{x}.T",
        f"np.transpose({x}, {order})",
        f"np.swapaxes({x}, {pair})",
        f"np.moveaxis({x}, {pair})",
    ]
    writer.emit(writer.random.choice(forms), exact=True)


@rule(3)
def broadcast(writer):
    x = writer.pick()
    if writer.chance(0.4):
        writer.emit(f"np.expand_dims({x}, {writer.axis(x.rank + 1)})", exact=True)
        return
    shape = [writer.extent()] * writer.chance(0.7) + [writer.extent() if n == 1 else n for n in x.shape]
    writer.emit(f"np.broadcast_to({x}, {tuple(shape)})", exact=True)


@rule(9)
def product(writer):
    x = writer.pick("fi" if writer.chance(0.2) else "f", lambda value: value.rank > 0)
    on_left = writer.chance(0.6)
    inner = x.shape[-1] if on_left else x.shape[-min(x.rank, 2)]
    shape = [inner]
    if writer.chance(0.7):
        shape.insert(on_left, writer.extent())
        if writer.chance(0.3):
            shape = [*(x.shape[:-2] or [writer.extent()]), *shape]
    y = writer.obtain(shape, x.dtype)
    a, b = (x, y) if on_left else (y, x)
    scale = f" / {inner // 4}" if x.kind == "f" and inner > 8 else ""
    writer.emit((f"np.dot({a}, {b})" if writer.chance(0.3) and b.rank < 3 else f"({a} @ {b})") + scale)


@rule(2)
def gram(writer):
    x = writer.pick("f", lambda value: value.rank == 2)
    writer.emit(writer.random.choice([f"{x}.T @ {x}", f"{x} @ {x}.T"]) + f" / {max(*x.shape, 1)}")


@rule(2)
def outer(writer):
    x = writer.pick("fi", lambda value: value.rank == 1)
    writer.emit(f"{x}[:, None] {writer.random.choice('**-')} {writer.obtain([writer.extent()], x.dtype)}")


@rule(2)
def cross(writer):
    x = writer.pick("f", lambda value: value.shape[-1:] == (3,))
    writer.emit(f"np.cross({x}, {writer.obtain(x.shape[-writer.random.randint(1, x.rank) :], x.dtype)})")


@rule(2)
def trace(writer):
    x = writer.pick("fi", lambda value: value.rank > 1)
    first, second = writer.random.sample(range(x.rank), 2)
    writer.emit(f"np.trace({x}, {writer.random.choice([0, 0, 1, -1])}, {first}, {second})")


@rule(3)
def create(writer):
    dtype, n = writer.dtype("ffi"), writer.extent()
    forms = [
        f"np.zeros({writer.shape()}, dtype={dtype!r})",
        f"np.ones({writer.shape()}, dtype={dtype!r})",
        f"np.eye({n}, {writer.extent()}, {writer.random.randint(-1, 1)}, dtype={dtype!r})",
        f"(np.arange({n}) % 4).astype({dtype!r})",
        f"np.ones_like({writer.pick()})",
    ]
    writer.emit(writer.random.choice(forms), exact=True)


@rule(5)
def vmap(writer):
    x = writer.pick("fib", lambda value: value.rank > 0)
    operands, in_axes = [x], [writer.axis(x.rank)]
    size = x.shape[in_axes[0]]
    for _ in range(writer.random.randint(0, 2)):
        operands.append(writer.pick())
        matching = [axis for axis, extent in enumerate(operands[-1].shape) if extent == size]
        in_axes.append(writer.random.choice([None, *matching, *matching]))
    parameters = [
        writer.parameter(reference.without_axis(value.shape, axis), value.dtype, value.tolerance)
        for value, axis in zip(operands, in_axes, strict=True)
    ]
    name, source, outputs = writer.function(parameters, size)
    out_axes = [writer.axis(value.rank + 1) for value in outputs]
    call = f"lib.vmap({name}, ({listed(in_axes)}), ({listed(out_axes)}))({listed(operands)})"
    writer.emit_many(call, [value.tolerance for value in outputs], source)


@rule(1)
def jit(writer):
    x = writer.pick()
    name, source, outputs = writer.function([writer.parameter(x.shape, x.dtype, x.tolerance)], 1)
    writer.emit_many(f"lib.jit({name})({x})", [value.tolerance for value in outputs], source)
