"""Makes the whole program of a seed, and shrinks one that fails."""

import math

from .program import Level, Program
from .rules import RULES
from .writer import Writer

BATCHES = [0, 1, 2, 3, 5, 7, 9, 17, 31, 33, 67, 131, 259, 523, 1031, 2053, 3001]
# Bounds on a whole batch, which keep NumPy's loop over the samples quick.
MOST_CALLS, MOST_WORK = 25_000, 2_000_000

# Work across the batch, by the kind of the output. Each is defined for an empty batch too.
ENDINGS = {
    "f": [
        "np.sum({x}, axis={axis}) / max({x}.shape[{axis}], 1)",
        "np.sum({x} * {x}, axis={axis})",
        "np.sum({x}) / max({x}.size, 1)",
        "{x} - np.sum({x}, axis={axis}, keepdims=True) / max({x}.shape[{axis}], 1)",
        "np.max({x}, axis={axis}) if {x}.shape[{axis}] else {x}",
        "np.moveaxis({x}, {axis}, 0)[::-2]",
        "np.concatenate([np.sin({x}), {x}], axis={axis})",
        "np.sin({x}).ravel()[1:] * {x}.ravel()[:-1]",
        "np.moveaxis({x}, {axis}, -1) @ np.cos(np.arange({x}.shape[{axis}]).astype({x}.dtype))",
    ],
    "i": ["np.sum({x}, axis={axis})", "np.min({x}, axis={axis}) if {x}.shape[{axis}] else {x}"],
    "b": ["np.sum({x}, axis={axis})", "np.any({x}, axis={axis})"],
}


def random_level(writer, size, ranks, outputs):
    """Draws the axes of one vmap, and raises `ranks` to those that the next level out will see."""
    leading = writer.chance(0.9 if writer.wide else 0.4)
    in_axes, out_axes = {}, {}
    for position, value in enumerate(writer.inputs):
        shared = position > 0 and writer.chance(0.3)
        ranks["in", value] += not shared
        in_axes[value.name] = None if shared else 0 if leading else writer.axis(ranks["in", value])
    for value in outputs:
        ranks["out", value] += 1
        out_axes[value.name] = 0 if leading else writer.axis(ranks["out", value])
    return Level(size, in_axes, out_axes)


def generate(seed, floats=None, without=(), most_calls=MOST_CALLS, wide=False):
    """The program of a seed. `floats` lists the float dtypes to use; `without` names rules to omit.

    `wide` gives it long rows, as suit row kernels.
    """
    writer = Writer(seed, floats, [rule for rule in RULES if rule.name not in without], wide)
    for kinds in ["f", "fffi", "ffib"][: writer.random.randint(1, 3)]:
        writer.add_input(writer.shape(), writer.dtype(kinds))
    writer.write_steps(writer.random.choice([2, 4, 6, 9, 12, 16, 24]))
    outputs = writer.choose_outputs(4)
    work = writer.work + sum(value.size for value in writer.inputs)
    room = max(3, min(most_calls // writer.calls, MOST_WORK // max(work, 1)))
    sizes = [writer.random.choice([1, 2, 3, 5, 19])] if room > 60 and writer.chance(0.25) else []
    sizes.append(writer.random.choice([n for n in BATCHES if n * math.prod(sizes) <= room]))
    if wide:
        sizes = [min(room, writer.random.choice([19, 67]))]
    ranks = {("in", x): x.rank for x in writer.inputs} | {("out", x): x.rank for x in outputs}
    levels = tuple(random_level(writer, size, ranks, outputs) for size in sizes)
    endings = {x.name: writer.random.choice(ENDINGS[x.kind]) for x in outputs if writer.chance(0.3)}
    return Program(seed, tuple(writer.inputs), tuple(writer.steps), outputs, levels, endings).changed()


def simpler_programs(program):
    """Programs that are one change simpler, the boldest changes first."""
    made = [value for step in program.steps for value in step.results]
    for value in made:
        if program.outputs != (value,):
            yield program.changed(outputs=(value,))
    if len(program.outputs) > 1:
        for value in program.outputs:
            yield program.changed(outputs=tuple(x for x in program.outputs if x != value))
    if any(value.name in program.endings for value in program.outputs):
        yield program.changed(endings={})
    for step in reversed(program.steps):
        steps = tuple(other for other in program.steps if other is not step)
        yield program.changed(steps=steps, inputs=program.inputs + step.results)
    sizes = [level.size for level in program.levels]
    plain = [program.changed(levels=(Level(size, {}, {}),)) for size in sizes]
    yield from (other for other in plain if other.levels != program.levels)
    yield from (program.with_batch(size) for size in BATCHES if 0 < size < sizes[-1])


def shrink(program, fails):
    """A program that still `fails`, and that no single change makes simpler."""
    while simpler := next(filter(fails, simpler_programs(program)), None):
        program = simpler
    return program
