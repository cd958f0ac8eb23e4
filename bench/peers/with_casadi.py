"""The workloads in CasADi: a function of one sample, mapped over the batch, as generated C.

CasADi's matrices are in column-major order, so each stands for the transpose of a NumPy array.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

import casadi as ca
import numpy

from peers import Prepared, argument_leaves, formulas

FLAGS = ["-O3", "-march=native", "-ffast-math", "-fPIC", "-fno-semantic-interposition"]
# Without these, float32 code would call the double sin and compute in double around each constant.
FLOAT_FLAGS = ["-include", "tgmath.h", "-fsingle-precision-constant"]
PADDING = 32  # words after what a thread writes, so that threads share no cache line
MOST_THREADS = 64  # and a power of two, so that they divide each batch evenly
TRAIN_BLOCK = 8  # samples to a call, so that its products are of matrices


class Sample(NamedTuple):
    function: Any
    shared: Sequence[int] = ()  # the inputs that all samples read
    summed: Sequence[int] = ()  # the outputs that are added over samples


def function_of(inputs: list[Any], outputs: list[Any]) -> Any:
    return ca.Function("sample", inputs, [ca.densify(output) for output in outputs], {"cse": True})


def with_gradient(value: Any, inputs: list[Any]) -> list[Any]:
    """The value, and its gradient in each input from one reverse pass."""
    return [value, *ca.reverse([value], inputs, [[type(value)(1)]])[0]]


def greeks() -> Sample:
    inputs = [ca.SX.sym(name) for name in ("spot", "strike", "years", "rate", "vol")]
    return Sample(function_of(inputs, with_gradient(formulas.price(ca, *inputs), inputs)))


def arm() -> Sample:
    angles = ca.SX.sym("angles", 7)
    pose = ca.mtimes([ca.blockcat(rows) for rows in formulas.link_matrices(ca, angles)])
    return Sample(function_of([angles], [ca.jacobian(pose[:3, 3], angles).T]))


def stiffness() -> Sample:
    f = ca.SX.sym("f", 3, 3)
    energy = formulas.strain_energy(ca, ca.sumsqr(f), ca.det(f))
    return Sample(function_of([f], [ca.hessian(energy, f)[0]]))


def cartpole() -> Sample:
    state, force = ca.SX.sym("state", 4), ca.SX.sym("force")
    after, cost = formulas.cartpole_step(ca, ca.vertsplit(state), force)
    step = function_of([state, force], [ca.vertcat(*after), cost])
    forces, start = ca.MX.sym("forces", 1, 100), ca.MX.sym("start", 4)
    total = ca.sum2(step.mapaccum(100, {"base": -1})(start, forces)[1])
    return Sample(function_of([forces, start], with_gradient(total, [forces])))


def kepler() -> Sample:
    x, orbit = ca.SX.sym("x"), ca.SX.sym("orbit", 2)
    equation = function_of([x, orbit], [x - orbit[1] * ca.sin(x) - orbit[0]])
    solve = ca.rootfinder("anomaly", "fast_newton", equation, {"abstol": 0, "abstolStep": 1e-12})
    mean, e = ca.MX.sym("mean"), ca.MX.sym("e")
    root = ca.stop_diff(solve(formulas.kepler_start(ca, mean, e), ca.vertcat(mean, e)), 1)
    velocity = formulas.radial_velocity(ca, root - formulas.newton_move(ca, root, mean, e), e)
    return Sample(function_of([mean, e], with_gradient(velocity, [mean, e])))


def kalman() -> Sample:
    state, reading, noise = ca.SX.sym("state", 4, 5), ca.SX.sym("reading", 2), ca.SX.sym("noise", 6)
    move = ca.sparsify(ca.DM(formulas.KALMAN_MOVE))
    mean, cov = move @ state[:, 0], move @ state[:, 1:] @ move.T + ca.diag(noise[:4])
    miss, spread = reading - mean[:2], cov[:2, :2] + ca.diag(noise[4:])
    inverse = ca.inv_minor(spread)
    gain = (inverse @ cov[:2, :]).T
    after = ca.horzcat(mean + gain @ miss, cov - gain @ spread @ gain.T)
    step = function_of([state, reading, noise], [after, miss.T @ inverse @ miss + ca.log(ca.det(spread))])

    logs, readings = [ca.MX.sym("process", 4), ca.MX.sym("sensor", 2)], ca.MX.sym("readings", 2, 100)
    start = ca.horzcat(ca.DM.zeros(4), ca.densify(ca.DM.eye(4)))
    loss = 0.5 * ca.sum2(step.mapaccum(100, {"base": -1})(start, readings, ca.exp(ca.vertcat(*logs)))[1])
    return Sample(function_of([*logs, readings], with_gradient(loss, logs)))


def rows() -> Sample:
    row, scale = ca.MX.sym("row", 2048), ca.MX.sym("scale", 2048)
    x = row - ca.sum1(row) / 2048
    x = formulas.gelu(ca, scale * x / ca.sqrt(ca.sumsqr(x) / 2048 + 1e-5))
    return Sample(function_of([row, scale], with_gradient(ca.logsumexp(x), [row])), shared=[1])


def network(widths: list[int], samples: int) -> tuple[list[Any], list[Any], Any]:
    """The parameters, the data, and the loss summed over some samples."""
    layers = [(ca.MX.sym("b", n), ca.MX.sym("w", n, m)) for m, n in pairwise(widths)]
    data = [ca.MX.sym("data", widths[i], samples) for i in (0, -1)]
    x = data[0]
    for b, w in layers[:-1]:
        x = ca.tanh(w @ x + b)
    b, w = layers[-1]
    return [leaf for layer in layers for leaf in layer], data, ca.sumsqr(w @ x + b - data[1])


def clipped() -> Sample:
    parameters, data, loss = network([256, 256, 128, 10], 1)
    gradients = with_gradient(loss, parameters)[1:]
    shrink = 1 / ca.fmax(ca.sqrt(sum(map(ca.sumsqr, gradients))), 1)
    return Sample(function_of([*parameters, *data], [g * shrink for g in gradients]), range(6), range(6))


def train() -> Sample:
    parameters, data, loss = network([784, 512, 512, 10], TRAIN_BLOCK)
    return Sample(
        function_of([*parameters, *data], with_gradient(loss / 512, parameters)), range(6), range(7)
    )


WORKLOADS = {f.__name__: f for f in (greeks, arm, stiffness, cartpole, kepler, kalman, rows, clipped, train)}


def mapped(sample: Sample, leaves: list[Any]) -> Any:
    """The function over all the samples in `leaves`, one after another."""
    function = sample.function
    shared = [i in sample.shared for i in range(function.n_in())]
    summed = [i in sample.summed for i in range(function.n_out())]
    count = leaves[shared.index(False)].size // function.nnz_in(shared.index(False))
    return function.map(count, shared, summed) if sample.shared else function.map(count)


def compiled(function: Any, dtype: Any) -> Any:
    """The entry of the function's generated C."""
    single = dtype == numpy.float32
    generator = ca.CodeGenerator("generated", {"casadi_real": "float" if single else "double"})
    generator.add(function)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "generated.c").write_text(generator.dump())
        build = ["cc", "-c", "generated.c", *FLAGS, *FLOAT_FLAGS * single]
        # Linking with -ffast-math would make the whole process flush subnormals.
        link = ["cc", "-shared", "generated.o", "-o", "generated.so", "-lm"]
        for command in (build, link):
            subprocess.run(command, check=True, cwd=folder)
        return ctypes.CDLL(f"{folder}/generated.so")[function.name()]


def addresses(arrays: list[Any], length: int) -> Any:
    return (ctypes.c_void_p * length)(*(array.ctypes.data for array in arrays))


class Call:
    """The memory for one thread's calls of generated code, and the `arguments` that point into it."""

    def __init__(self, function: Any, inputs: list[Any]) -> None:
        dtype = inputs[0].dtype
        self.inputs = inputs
        self.outputs = [numpy.zeros(function.nnz_out(i), dtype) for i in range(function.n_out())]
        self.work = [numpy.zeros(n + PADDING, numpy.int64) for n in (function.sz_iw(), function.sz_w())]
        self.arguments = [
            addresses(inputs, function.sz_arg() + PADDING),
            addresses(self.outputs, function.sz_res() + PADDING),
            *(ctypes.c_void_p(array.ctypes.data) for array in self.work),
            0,
        ]


def prepare(name: str, threads: int) -> Prepared:
    """CasADi's own OpenMP map is slower than one thread on small samples, since its threads write their
    pointers side by side. So each thread here runs a serial map on its part of the batch."""
    sample, example = WORKLOADS[name](), argument_leaves(name)
    threads = min(1 << threads.bit_length() - 1, MOST_THREADS)

    def part(leaves: list[Any], thread: int) -> list[Any]:
        return [x if i in sample.shared else numpy.split(x, threads)[thread] for i, x in enumerate(leaves)]

    function = mapped(sample, part(example, 0))
    entry, pool = compiled(function, example[0].dtype), ThreadPoolExecutor(threads)

    def run(own: Call, *others: Call) -> list[Call]:
        pending = [pool.submit(entry, *call.arguments) for call in others]
        entry(*own.arguments)
        wait(pending)
        for i, call in product(sample.summed, others):
            own.outputs[i] += call.outputs[i]
        return [own, *others]

    def read(calls: list[Call]) -> list[Any]:
        outputs = enumerate(zip(*(call.outputs for call in calls), strict=True))
        return [numpy.concatenate(parts[:1] if i in sample.summed else parts) for i, parts in outputs]

    return Prepared(lambda leaves: [Call(function, part(leaves, t)) for t in range(threads)], run, read)
