"""Special functions and activations where their formulas branch or saturate. Slopes are compared with JAX at
kinks, and elsewhere with differences taken in MPFR."""

import gmpy2
import jax
import numpy as np
import pytest
import scipy.special
from gmpy2 import mpfr

import lanewise
from lanewise import nn
from lanewise.scipy import special

each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])
INF = np.inf


def derivatives(f, x):
    """The value, the slope in each mode, and the second derivative."""
    forward = lambda x: lanewise.jvp(f, (x,), (lanewise.numpy.ones_like(x),))[1]
    return [lanewise.vmap(g)(x) for g in (f, forward, lanewise.grad(f), lanewise.grad(lanewise.grad(f)))]


def precise_derivatives(f, x):
    with gmpy2.context(precision=700):
        x = mpfr(float(x))
        step = mpfr(2) ** -80 * (abs(x) or 1)
        left, middle, right = f(x - step), f(x), f(x + step)
        slope = (right - left) / (2 * step)
        return [float(y) for y in (middle, slope, slope, (right - 2 * middle + left) / step**2)]


def expit(x):
    return 1 / (1 + gmpy2.exp(-x))


def softplus(x):
    return gmpy2.log1p(gmpy2.exp(x))


def ndtr(x):
    return gmpy2.erfc(-x / gmpy2.sqrt(2)) / 2


def lgamma(x):
    return gmpy2.lgamma(x)[0]


TAILS = [-80, -30, -1, 0, 1, 30, 80]
SMOOTH = {
    "expit": (special.expit, expit, TAILS),
    "softplus": (nn.softplus, softplus, TAILS),
    "log_sigmoid": (nn.log_sigmoid, lambda x: -softplus(-x), TAILS),
    "silu": (nn.silu, lambda x: x * expit(x), TAILS),
    "mish": (nn.mish, lambda x: x * gmpy2.tanh(softplus(x)), [-80, -3, 0, 1]),
    "squareplus": (nn.squareplus, lambda x: (x + gmpy2.sqrt(x * x + 4)) / 2, [-1e6, -1, 0, 1]),
    "log1mexp": (nn.log1mexp, lambda x: gmpy2.log(-gmpy2.expm1(-x)), [1e-12, 0.69, 0.7, 80]),
    "logit": (special.logit, lambda x: gmpy2.log(x / (1 - x)), [1e-15, 0.25, 0.5, 0.75, 1 - 2**-20]),
    "ndtr": (special.ndtr, ndtr, [-6, 0, 6]),
    "log_ndtr": (special.log_ndtr, lambda x: gmpy2.log(ndtr(x)), [-1e4, -20.5, -8.5, -2, 0, 1, 6]),
    "gammaln": (special.gammaln, lgamma, [-20.25, -0.25, 1e-9, 1, 2, 3, 1e9]),
    "digamma": (special.digamma, gmpy2.digamma, [-20.25, -0.25, 1e-9, 1, 3, 1e9]),
    "gamma": (special.gamma, gmpy2.gamma, [-2.25, -1.25, 0.5, 5]),
    "betaln": (
        lambda x: special.betaln(0.5, x),
        lambda x: lgamma(mpfr(0.5)) + lgamma(x) - lgamma(x + 0.5),
        [0.5, 10, 1e3, 1e12],
    ),
}


@each_dtype
@pytest.mark.parametrize("name", SMOOTH)
def test_smooth_functions_keep_relative_accuracy_to_second_order(name, dtype):
    function, reference, points = SMOOTH[name]
    x = np.array(points, dtype)
    expected = np.transpose([precise_derivatives(reference, each) for each in x])
    np.testing.assert_allclose(derivatives(function, x), expected, rtol=64 * np.finfo(dtype).eps, atol=1e-40)


@pytest.mark.parametrize(
    ("function", "low", "high"),
    [(nn.sigmoid, 0, 0), (nn.softplus, 0, 1), (nn.log_sigmoid, 1, 0), (nn.silu, 0, 1), (nn.elu, 0, 1),
     (nn.gelu, 0, 1), (nn.mish, 0, 1), (special.log_ndtr, 1e6, 0)],
)  # fmt: skip
def test_slopes_survive_saturation(function, low, high):
    _, forward, reverse, curvature = derivatives(function, np.array([-1e6, 1e6], np.float32))
    np.testing.assert_allclose([forward, reverse], [[low, high]] * 2, rtol=1e-6)
    assert np.isfinite(curvature).all()


KINKED = [
    "relu", "relu6", "leaky_relu", "elu", "celu", "selu", "hard_tanh", "hard_sigmoid", "hard_silu",
    "soft_sign", "sparse_plus", "sparse_sigmoid",
]  # fmt: skip


def test_slopes_at_kinks_are_those_of_jax():
    def slopes(library):
        each = [library.vmap(library.grad(getattr(library.nn, name))) for name in KINKED]
        return library.jit(lambda x: [f(x) for f in each])(np.float32([-3, -1, -0.0, 0, 1, 3, 6]))

    for name, found, expected in zip(KINKED, slopes(lanewise), slopes(jax), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, err_msg=name)


@pytest.mark.parametrize(("function", "shift"), [(special.xlogy, 0), (special.xlog1py, -1)])
@pytest.mark.parametrize("jacobian", [lanewise.jacfwd, lanewise.jacrev])
def test_a_zero_factor_keeps_the_slope_of_the_logarithm(function, shift, jacobian):
    by_x, by_y = jacobian(function, 0), jacobian(function, 1)
    assert float(by_x(0.0, 2.0 + shift)) == pytest.approx(np.log(2))
    assert float(jacobian(by_y, 0)(0.0, 2.0 + shift)) == 0.5
    assert (by_x(0.0, 0.0 + shift), by_y(0.0, 0.0 + shift), by_y(0.0, 2.0 + shift)) == (-INF, 0, 0)


@pytest.mark.parametrize("x", [[2.0, 2.0, 1.0], [-INF, 0.0, 0.0], [1e4, 1e4, -1e4]])
def test_ties_and_vanishing_terms_make_no_kink(x):
    x = np.array(x)
    p = scipy.special.softmax(x)
    spread = np.diag(p) - np.outer(p, p)
    np.testing.assert_allclose(lanewise.grad(special.logsumexp)(x), p, atol=1e-15)
    np.testing.assert_allclose(lanewise.hessian(special.logsumexp)(x), spread, atol=1e-15)
    np.testing.assert_allclose(lanewise.jacrev(nn.softmax)(x), spread, atol=1e-15)
    np.testing.assert_allclose(lanewise.jacfwd(nn.log_softmax)(x), np.eye(3) - p, atol=1e-15)


@pytest.mark.parametrize("function", [special.logsumexp, nn.softmax, nn.log_softmax])
def test_what_a_mask_leaves_out_reaches_no_slope(function):
    x, mask = np.array([[1, np.nan, 2], [INF, 0, 1]]), np.array([[True, False, True], [False] * 3])
    first = lambda x, **mask: function(x, axis=-1, **mask).ravel()[0]
    expected = np.zeros((2, 3))
    expected[mask] = lanewise.grad(first)(x[mask])
    np.testing.assert_allclose(lanewise.grad(first)(x, where=mask), expected, rtol=1e-15)


def test_a_weight_of_zero_has_a_slope():
    x = np.array([0.0, 1.0, 3.0])
    slopes = lanewise.grad(lambda b: special.logsumexp(x, b=b))(np.array([1.0, 0.0, 0.0]))
    np.testing.assert_allclose(slopes, np.exp(x), rtol=1e-15)


def test_the_inverses_have_the_reciprocal_slopes():
    for inverse, function in [(special.erfinv, special.erf), (special.ndtri, special.ndtr)]:
        x = np.array([1e-100, 1e-5, 0.5, 1 - 1e-12])
        slopes = lanewise.vmap(lanewise.grad(inverse))(x) * lanewise.vmap(lanewise.grad(function))(inverse(x))
        np.testing.assert_allclose(slopes, 1, rtol=1e-12)


@each_dtype
@pytest.mark.parametrize("order", [1, 2, 3, 6, 11])
def test_polygamma_keeps_its_bound(order, dtype):
    x = np.geomspace(0.02, 1000, 200).astype(dtype)
    x = np.concatenate([x, np.array([-0.02, -0.25, -1.125, -7.75], dtype)])
    expected = scipy.special.polygamma(order, x.astype(float))
    constant = lanewise.jit(lambda x: special.polygamma(order, x))
    for found in (constant(x), special.polygamma(np.full_like(x, order), x)):
        np.testing.assert_allclose(found, expected, rtol=4 * (order + 1) * np.finfo(dtype).eps)


def test_polygamma_of_a_bad_order_is_nan():
    assert np.isnan(special.polygamma(np.array([-1, 0.5, np.nan]), 2.0)).all()


def test_an_empty_axis_sums_to_nothing():
    assert special.logsumexp(np.zeros((2, 0)), 1).tolist() == [-INF, -INF]
    assert nn.softmax(np.zeros((2, 0))).shape == (2, 0)
