"""Writes a program step by step, and finds operands for the rules."""

import math
import random

import numpy
import reference

from .program import EXACT, ROUNDING, Step, Value, data, function_source, listed, names_in, namespace

INTEGERS = ["int32", "int32", "int64", "int64", "int8", "int16", "uint8", "uint16", "uint32", "uint64"]
MOST_RANK, MOST_INPUTS = 4, 6


class Unsuitable(Exception):
    """A rule found nothing to work on, or would make too large a value."""


class Writer:
    """The state of one program as it is written. Rules draw their operands from it."""

    def __init__(self, seed, floats, rules, wide=False):
        self.random = random.Random(seed)
        self.floats = floats or self.random.choice([["float32"], ["float64"], ["float32", "float64"]])
        self.rules = rules
        self.extents = [self.random.choice([1, 2, 2, 3, 3, 3, 4, 4, 5, 7, 8]) for _ in range(3)]
        if self.chance(0.45):
            self.extents += [self.random.choice([20, 32, 33, 47, 64, 100, 129, 300])] * 2
        if self.chance(0.25):
            self.extents.append(self.random.randint(9, 19))
        if self.chance(0.08):
            self.extents.append(0)
        self.most_elements = 4000
        if self.chance(0.04):  # Samples so wide that they are planned in other ways.
            self.most_elements, self.extents = 200_000, [2, 131, 257, 300]
        self.wide = wide
        if wide:
            row = self.random.choice([128, 131, 200, 257, 411, 1024, 1031])
            self.most_elements, self.extents = 40_000, [self.random.choice([2, 3, 5, 18]), row, row, row]
        self.probes = namespace(reference.library)
        self.inputs, self.values, self.steps, self.known = [], [], [], {}
        self.counter = self.calls = self.work = self.depth = 0
        self.trips = 1

    def chance(self, probability):
        return self.random.random() < probability

    def name(self, prefix="v"):
        self.counter += 1
        return f"{prefix}{self.counter}"

    def extent(self):
        return self.random.choice(self.extents)

    def shape(self):
        while True:
            shape = tuple(self.extent() for _ in range(self.random.choice([0, 1, 1, 1, 2, 2, 2, 3])))
            if math.prod(shape) <= self.most_elements // 2:
                return shape

    def dtype(self, kinds):
        return self.random.choice({"f": self.floats, "i": INTEGERS, "b": ["bool"]}[self.random.choice(kinds)])

    def axis(self, rank):
        return self.random.randrange(-rank, rank)

    def literal(self):
        return self.random.choice([0.5, 2.0, -1.0, 1.0, 0.0, round(self.random.uniform(-2, 2), 3)])

    def require_room(self, *shapes):
        """The shape that these broadcast to, if there is one and it is not too large."""
        try:
            shape = numpy.broadcast_shapes(*shapes)
        except ValueError:
            raise Unsuitable from None
        if len(shape) > MOST_RANK or math.prod(shape) * max(1, self.trips / 4) > self.most_elements:
            raise Unsuitable
        return shape

    def parameter(self, shape, dtype, tolerance=EXACT):
        value = Value(self.name(), tuple(shape), dtype, tolerance)
        self.probes[value.name] = data(self.counter, value.shape, dtype)
        self.known[value.name] = value
        return value

    def add_input(self, shape, dtype):
        self.inputs.append(self.parameter(shape, dtype))
        return self.inputs[-1]

    def pick(self, kinds="fffib", suits=lambda value: True):
        """An earlier value of one of these kinds. Recent ones are likelier, which makes chains deep."""
        found = [value for value in self.inputs + self.values if value.kind in kinds and suits(value)]
        if not found:
            raise Unsuitable
        return found[-1 - min(int(self.random.expovariate(0.45)), self.random.randrange(len(found)))]

    def cast(self, value, dtype):
        if value.dtype == dtype:
            return value
        if dtype in ROUNDING and value.kind == "i":
            return self.emit(f"({value} % 5).astype({dtype!r})", exact=True)
        if dtype not in ROUNDING and value.kind == "f":
            raise Unsuitable
        widens = value.kind != "f" or dtype == "float64" or value.tolerance == EXACT
        return self.emit(f"{value}.astype({dtype!r})", exact=widens)

    def obtain(self, shape, dtype, suits=lambda value: True):
        """A value of exactly this type: an earlier one, a new input or a constant."""
        shape = tuple(shape)
        self.require_room(shape)
        try:
            if self.chance(0.85):
                return self.cast(self.pick("fib", lambda x: x.shape == shape and suits(x)), dtype)
        except Unsuitable:
            pass
        if len(self.inputs) < MOST_INPUTS and self.chance(0.75):
            return self.add_input(shape, dtype)
        return self.emit(f"np.asarray(data({self.counter}, {shape}, {dtype!r}))", exact=True)

    def partner(self, value, dtype, suits=lambda value: True):
        """A value that broadcasts against another."""

        def broadcasts(other):
            pairs = zip(value.shape[::-1], other.shape[::-1], strict=False)
            return other is not value and suits(other) and all(a == b or 1 in (a, b) for a, b in pairs)

        try:
            if self.chance(0.8):
                return self.cast(self.pick("fib", broadcasts), dtype)
        except Unsuitable:
            pass
        shape = [1 if self.chance(0.2) else extent for extent in value.shape]
        return self.obtain(shape[self.random.randint(0, value.rank) * self.chance(0.4) :], dtype, suits)

    def emit_many(self, expression, tolerances, definitions=""):
        """Adds a step whose expression gives a tuple, with a tolerance for each item."""
        names = [self.name() for _ in tolerances]
        return self.record(names, f"{definitions}{listed(names)} = {expression}", tolerances)

    def emit(self, expression, exact=False, jumps=False):
        """Adds a step. An `exact` one adds no rounding; one that `jumps` forgets that of its operands."""
        with numpy.errstate(all="ignore"):
            probe = numpy.asarray(eval(expression, self.probes))
        self.require_room(probe.shape)
        rounding = ROUNDING.get(probe.dtype.name, EXACT)
        if rounding and probe.size and (largest := numpy.max(numpy.abs(probe))) > 4:
            expression = f"({expression}) * {2.0 ** -math.floor(math.log2(largest))}"
        inherited = [self.known[name].tolerance for name in names_in(expression)]
        tolerance = EXACT if jumps else max([EXACT if exact else rounding, *inherited])
        name = self.name()
        return self.record([name], f"{name} = {expression}", [tolerance])[0]

    def record(self, names, source, tolerances):
        with numpy.errstate(all="ignore"):
            exec(source, self.probes)
        probes = [numpy.asarray(self.probes[name]) for name in names]
        for probe in probes:
            self.require_room(probe.shape)
        results = tuple(
            Value(name, probe.shape, probe.dtype.name, tolerance)
            for name, probe, tolerance in zip(names, probes, tolerances, strict=True)
        )
        self.known.update(zip(names, results, strict=True))
        self.values += results
        self.steps.append(Step(results, source))
        self.calls += self.trips
        self.work += self.trips * sum(value.size for value in results)
        return results

    def write_steps(self, count):
        weights = [rule.weight for rule in self.rules]
        failures = 0
        while count > 0:
            try:
                self.random.choices(self.rules, weights)[0].write(self)
                count -= 1
            except Unsuitable:
                failures += 1
                if self.depth and failures > 20:  # Deep in loops, nothing may be small enough.
                    raise

    def choose_outputs(self, most):
        """Prefers values that nothing uses, so that few steps are dead."""
        used = set()
        for step in self.steps:
            used |= names_in(step.source) - {value.name for value in step.results}
        made = [value for step in self.steps for value in step.results]
        outputs = [value for value in made if value.name not in used][-most:]
        if self.chance(0.25):
            outputs.append(self.pick())
        return tuple(dict.fromkeys(outputs))

    def function(self, parameters, trips, finish=None):
        """Writes an inner function that runs `trips` times and may close over any earlier value. Gives its
        name, its source and its outputs, which `finish` may write."""
        if self.depth == 3 or self.trips * trips > 320:
            raise Unsuitable
        outer = self.values, self.steps, self.trips, self.depth
        self.values, self.steps = self.values + list(parameters), []
        self.trips, self.depth = self.trips * max(trips, 1), self.depth + 1
        try:
            self.write_steps(self.random.randint(1, 5))
            name, outputs = self.name("f"), finish() if finish else self.choose_outputs(2)
            return name, function_source(name, parameters, self.steps, outputs), outputs
        finally:
            self.values, self.steps, self.trips, self.depth = outer
