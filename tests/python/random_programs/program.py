"""A program: its values and steps, the vmaps around them, and its source."""

import dataclasses
import math
import re
import textwrap
import zlib

import numpy

# How far two correct libraries may disagree on a value, relative to the largest element or to 1.
EXACT, DOUBLE, SINGLE = 0.0, 1e-10, 3e-4
ROUNDING = {"float64": DOUBLE, "float32": SINGLE}


@dataclasses.dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    dtype: str
    tolerance: float = EXACT

    def __str__(self):
        return self.name

    @property
    def kind(self):
        return numpy.dtype(self.dtype).kind.replace("u", "i")

    @property
    def rank(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(self.shape)


@dataclasses.dataclass(frozen=True)
class Step:
    results: tuple
    source: str


@dataclasses.dataclass(frozen=True)
class Level:
    """One vmap around the sample function. Its axes are keyed by the names of inputs and outputs."""

    size: int
    in_axes: dict
    out_axes: dict


def names_in(source):
    return set(re.findall(r"\bv\d+\b", source))


def listed(items):
    """The items as the inside of a tuple."""
    items = [str(item) for item in items]
    return ", ".join(items) + ("," if len(items) == 1 else "")


def live_steps(steps, outputs):
    needed, kept = {value.name for value in outputs}, []
    for step in reversed(steps):
        if any(value.name in needed for value in step.results):
            needed |= names_in(step.source)
            kept.append(step)
    return tuple(reversed(kept)), needed


def function_source(name, parameters, steps, outputs):
    body = "".join(f"{step.source}\n" for step in live_steps(steps, outputs)[0])
    body += f"return ({listed(outputs)})\n"
    return f"def {name}({', '.join(map(str, parameters))}):\n" + textwrap.indent(body, "    ")


def data(seed, shape, dtype):
    """Seeded elements for an input or a constant."""
    generator = numpy.random.default_rng(seed)
    if dtype == "bool":
        return numpy.asarray(generator.random(shape) < 0.5)
    if dtype in ROUNDING:
        return numpy.asarray(generator.uniform(-1.5, 1.5, shape), dtype)
    return numpy.asarray(generator.integers(-100, 100, shape)).astype(dtype)


def namespace(library):
    at = getattr(library, "at", lambda x: library.numpy.asarray(x).at)
    return {"lib": library, "np": library.numpy, "lax": library.lax, "data": data, "at": at}


@dataclasses.dataclass(frozen=True)
class Program:
    """`sample` is a function of one sample; `mapped` is that under each level of vmap, innermost first; and
    `whole` follows `mapped` with work across the outermost batch, such as a sum."""

    seed: int
    inputs: tuple
    steps: tuple
    outputs: tuple
    levels: tuple
    endings: dict

    def mapping_source(self, function, out_axes=None):
        for level in self.levels:
            inward = f"({listed(level.in_axes[value.name] for value in self.inputs)})"
            outward = f"({listed(level.out_axes[value.name] for value in self.outputs)})"
            size = "" if self.maps_something(level) else f", axis_size={level.size}"
            function = f"lib.vmap({function}, {inward}, {outward if out_axes is None else out_axes}{size})"
        return function

    def over_samples(self, library, function, out_axes=None):
        """Any function of one sample's inputs, under this program's vmaps."""
        return eval(self.mapping_source("function", out_axes), {"lib": library, "function": function})

    def maps_something(self, level):
        return any(level.in_axes[value.name] is not None for value in self.inputs)

    def source(self):
        axes = self.levels[-1].out_axes
        endings = [self.endings.get(x.name, "{x}").format(x=x, axis=axes[x.name]) for x in self.outputs]
        return (
            function_source("sample", self.inputs, self.steps, self.outputs)
            + f"mapped = {self.mapping_source('sample')}\n"
            + f"def whole(*args):\n    {listed(self.outputs)} = mapped(*args)\n"
            + f"    return ({listed(endings)})\n"
        )

    def arguments_source(self):
        calls = []
        for value in self.inputs:
            shape = list(value.shape)
            for level in self.levels:
                if (axis := level.in_axes[value.name]) is not None:
                    shape.insert(axis % (len(shape) + 1), level.size)
            seed = zlib.crc32(f"{self.seed} {value}".encode()) % 1000
            calls.append(f"data({seed}, {tuple(shape)}, {value.dtype!r})")
        return f"({listed(calls)})"

    def __str__(self):
        return f"# seed {self.seed}\n{self.source()}args = {self.arguments_source()}\n"

    def build(self, library, function="whole"):
        names = namespace(library)
        exec(self.source(), names)
        return names[function]

    def arguments(self):
        return eval(self.arguments_source(), {"data": data})

    def tolerances(self):
        """One for each result of `whole`."""
        return [
            max(x.tolerance, ROUNDING.get(x.dtype, EXACT) if x.name in self.endings else EXACT)
            for x in self.outputs
        ]

    def with_batch(self, size):
        outermost = dataclasses.replace(self.levels[-1], size=size)
        return dataclasses.replace(self, levels=(*self.levels[:-1], outermost))

    def changed(self, **fields):
        """A copy with other fields, and without the steps and inputs that it no longer needs."""
        program = dataclasses.replace(self, **fields)
        steps, needed = live_steps(program.steps, program.outputs)
        inputs = tuple(value for value in program.inputs if value.name in needed) or program.inputs[:1]
        levels = tuple(
            Level(
                level.size,
                {value.name: level.in_axes.get(value.name, 0) for value in inputs},
                {value.name: level.out_axes.get(value.name, 0) for value in program.outputs},
            )
            for level in program.levels
        )
        return dataclasses.replace(program, inputs=inputs, steps=steps, levels=levels)
