"""Linear algebra, on matrices that are far from singular."""

import numpy
import scipy.linalg

from lanewise.numpy.linalg import SlogdetResult
from lanewise.testing import Failing, Sample
from operator_table.entries import FLOATS, entry, in_floats, resolve


def dominant(draw, order, *stack):
    """Either triangle, and their mean, stand for a positive definite matrix. The two differ."""
    return draw(*stack, order, order, low=-1, high=1) + numpy.eye(order, dtype=draw.dtype) * (order + 1)


def general(draw, order, *stack):
    """Its rows are shuffled, so that each draw has its own pivots."""
    return dominant(draw, order, *stack)[..., numpy.argsort(draw(order)), :]


def linalg(name, reference, samples, operands=1, **options):
    errors = lambda draw: [Failing(ValueError, "f64[2,3]", *[draw(2, 3), draw(2)][:operands])]
    return entry(name, in_floats(reference), samples, FLOATS, **{"errors": errors, **options})


def of_one_triangle(name, reference, samples, operands=1):
    """As in JAX, these take a tangent to be symmetric, so they are differentiated where it is."""

    def on_symmetric(function):
        return lambda a, *args, **kwargs: function((a + a.mT) / 2, *args, **kwargs)

    function = on_symmetric(resolve(name))
    return [
        linalg(name, reference, samples, operands, order=0),
        entry(f"{name}-symmetric", in_floats(on_symmetric(reference)), samples, ["float64"], function),
    ]


def slogdet(a):
    return SlogdetResult(*numpy.linalg.slogdet(a))


def cholesky(a, upper=False, symmetrize_input=True):
    factor = numpy.linalg.cholesky((a + a.mT) / 2 if symmetrize_input else a)
    return factor.mT if upper else factor


def triangular_solve(a, b, left_side=False, lower=False, transpose_a=False, unit_diagonal=False):
    options = {"trans": int(transpose_a == left_side), "lower": lower, "unit_diagonal": unit_diagonal}
    if left_side:
        return scipy.linalg.solve_triangular(a, b, **options)
    return scipy.linalg.solve_triangular(a, b.T, **options).T


def norm_samples(draw):
    vectors = [Sample(draw(3), order) for order in [1, 3, numpy.inf]]
    matrices = [Sample(draw(2, 3), order) for order in [-1, 2, "nuc"]]
    more = [*vectors, *matrices, Sample(draw(2, 3), axis=0, keepdims=True)]
    return [(draw(2, 3),)] + more * (draw.dtype == "float64")


def squares(draw):
    return [(general(draw, 3),)] + [(general(draw, 2, 2),), (general(draw, 5),)] * (draw.dtype == "float64")


def systems(draw):
    more = [(general(draw, 2, 2), draw(2, 1)), (general(draw, 5), draw(5))]
    return [(general(draw, 3), draw(3))] + more * (draw.dtype == "float64")


ENTRIES = [
    linalg("numpy.linalg.solve", numpy.linalg.solve, systems, 2),
    linalg("numpy.linalg.inv", numpy.linalg.inv, squares),
    linalg("numpy.linalg.det", numpy.linalg.det, squares),
    linalg("numpy.linalg.slogdet", slogdet, squares),
    linalg(
        "numpy.linalg.cholesky",
        cholesky,
        lambda draw: [(dominant(draw, 3),), Sample(dominant(draw, 2, 2), upper=True)],
        edges=lambda draw: [Sample(dominant(draw, 2), upper=True, symmetrize_input=False)],
    ),
    linalg(
        "numpy.linalg.norm",
        numpy.linalg.norm,
        norm_samples,
        errors=lambda draw: [
            Failing(ValueError, "norm", draw(2, 2), 3),
            Failing(ValueError, "norm", draw(2), "fro"),
        ],
    ),
    *of_one_triangle(
        "lax.linalg.cholesky", cholesky, lambda draw: [Sample(dominant(draw, 2), symmetrize_input=False)]
    ),
    linalg(
        "lax.linalg.triangular_solve",
        triangular_solve,
        lambda draw: [
            (dominant(draw, 3), draw(2, 3)),
            Sample(dominant(draw, 2), draw(2), left_side=True, lower=True, transpose_a=True),
        ],
        2,
    ),
    linalg("scipy.linalg.inv", scipy.linalg.inv, lambda draw: [(general(draw, 2),)]),
    linalg("scipy.linalg.det", scipy.linalg.det, lambda draw: [(general(draw, 2),)]),
    *of_one_triangle(
        "scipy.linalg.cholesky",
        scipy.linalg.cholesky,
        lambda draw: [(dominant(draw, 3),), (dominant(draw, 2), True)],
    ),
    *of_one_triangle(
        "scipy.linalg.cho_factor",
        lambda a, lower: (scipy.linalg.cholesky(a, lower), lower),
        lambda draw: [(dominant(draw, 2), True)],
    ),
    linalg(
        "scipy.linalg.cho_solve",
        scipy.linalg.cho_solve,
        lambda draw: [((dominant(draw, 3), True), draw(3)), ((dominant(draw, 2), False), draw(2, 2))],
        errors=lambda draw: [Failing(ValueError, "right side", (draw(2, 2), True), draw(3))],
    ),
    linalg(
        "scipy.linalg.solve_triangular",
        scipy.linalg.solve_triangular,
        lambda draw: [(dominant(draw, 3), draw(3)), (dominant(draw, 2), draw(2, 2), "T", True, True)],
        2,
    ),
    *of_one_triangle(
        "scipy.linalg.solve",
        scipy.linalg.solve,
        lambda draw: [(general(draw, 2), draw(2, 2)), Sample(dominant(draw, 3), draw(3), assume_a="pos")],
        2,
    ),
]
