"""lanewise.numpy.vectorize, against NumPy's and JAX's."""

import inspect

import numpy
import pytest
from numpy import ones
from numpy.testing import assert_allclose

import lanewise as lw
import lanewise.numpy as lnp

CASES = [
    (None, lambda x, y: x * y + 1, [(2, 1, 3), (4, 1)]),
    (None, lambda x, y: (x - y, x), [(), (1,)]),
    (None, lambda x: x, [()]),
    ("(n),(n)->()", lambda x, y: (x * y).sum(), [(5, 1, 3), (2, 3)]),
    ("(m,n),(n)->(m)", lambda a, x: a @ x, [(2, 3), (4, 1, 3)]),
    ("(n)->(),(n)", lambda x: (x.mean(), x - x.mean()), [(2, 3, 4)]),
    ("(n,n),()->(k)", lambda a, s: a.ravel() * s, [(1, 2, 2), (1, 1)]),
    ("(3),(größe_1)->(größe_1)", lambda x, y: y * x[0], [(2, 2), (5,)]),
]


def arguments(shapes):
    return [numpy.random.default_rng(seed).normal(size=shape) for seed, shape in enumerate(shapes)]


def assert_same(found, expected):
    assert isinstance(found, tuple) == isinstance(expected, tuple)
    for ours, theirs in zip(lw.tree.leaves(found), lw.tree.leaves(expected), strict=True):
        assert_allclose(ours, numpy.asarray(theirs), strict=True)


@pytest.mark.parametrize("signature, function, shapes", CASES)
def test_it_agrees_with_numpy(signature, function, shapes):
    args, ours = arguments(shapes), lnp.vectorize(function, signature=signature)
    expected = numpy.vectorize(function, signature=signature)(*args)
    assert_same(ours(*args), expected)
    assert_same(lw.jit(ours)(*args), expected)


def test_it_agrees_with_jax_where_numpy_refuses():
    jnp = pytest.importorskip("jax.numpy")
    for signature, function, shapes in [
        ("(n),()->(n)", lambda x, y: x * y, [(0, 1, 3), (2,)]),
        (None, lambda x: x * ones(2), [(3,)]),
        ("()->()", lambda x: (x,), [(3,)]),
    ]:
        ours, theirs = (library.vectorize(function, signature=signature) for library in (lnp, jnp))
        assert_same(ours(*arguments(shapes)), theirs(*arguments(shapes)))


def test_none_excluded_keywords_and_lists():
    def f(x, table, y, *, mode, z=0):
        """Looks up."""
        return x * table[mode] + (0 if y is None else y) + z

    ours, theirs = (library.vectorize(f, excluded={1, "mode"}) for library in (lnp, numpy))
    for y in (None, [[1.0], [2.0]]):
        args, kwargs = ([1, 2, 3], {"a": 2.0}, y), {"mode": "a", "z": ones(3)}
        assert_same(ours(*args, **kwargs), theirs(*args, **kwargs))
    assert ours.__doc__ == f.__doc__ and inspect.signature(ours) == inspect.signature(f)
    assert lnp.vectorize(lambda x, y: x.sum(), signature=" (n), () -> ()")(ones((1, 2)), None).tolist() == [2]
    assert lnp.vectorize(lnp.multiply)(ones(2, "f4"), 2.0).dtype == numpy.float32


def test_under_grad_and_vmap():
    dot = lnp.vectorize(lnp.dot, signature="(n),(n)->()")
    x, y = arguments([(4, 1, 3), (2, 3)])
    assert_allclose(lw.grad(lambda x: dot(x, y).sum())(x), numpy.broadcast_to(y.sum(0), x.shape))
    assert_allclose(lw.vmap(dot, (0, None))(x, y), (x * y).sum(-1))


@pytest.mark.parametrize(
    "signature", ["", "(n)", "->()", "(n)->", "(n,)->()", "(n)(m)->()", "(a b)->()", "()->()x"]
)
def test_a_bad_signature_fails_at_once(signature):
    with pytest.raises(ValueError, match=r"vectorize: .* is not a valid signature: expected"):
        lnp.vectorize(lambda x: x, signature=signature)


@pytest.mark.parametrize(
    "signature, args, error, message",
    [
        ("(n),(n)->(n)", (ones(2), ones(3)), ValueError, r"y has shape \(3,\).* 'n' is 2 as in x"),
        ("(n),(n)->(n)", (ones(2), ones(1)), ValueError, "'n' is 2"),
        ("(n),(n)->(n)", (ones(2), 1.0), ValueError, "y has shape .* expected rank 1"),
        ("(n),(n)->(n)", (ones(2), None), ValueError, "y is None"),
        ("(),()->()", (ones(2), ones(3)), ValueError, "do not broadcast"),
        ("(),()->()", (1.0, [[1], []]), ValueError, "y is .* not ragged"),
        ("(n),(m)->(m)", (ones(2), ones(3)), ValueError, r"the result has shape \(2,\).* 'm' is 3"),
        ("(n),()->()", (ones(2), ones(3)), ValueError, r"the result has shape \(2,\) for one sample"),
        ("(),()->(),()", (1, 2), TypeError, "the signature has 2 results"),
        ("()->()", (1, 2), TypeError, "declared with 1 positional argument, but was given 2"),
    ],
)
def test_calls_that_do_not_fit_the_signature(signature, args, error, message):
    with pytest.raises(error, match=f"^vectorize: .*{message}"):
        lnp.vectorize(lambda x, y: x, signature=signature)(*args)


def test_a_signature_must_be_a_string():
    with pytest.raises(TypeError, match="vectorize: signature must be a string"):
        lnp.vectorize(abs, signature=3)


def test_bad_exclusions():
    with pytest.raises(ValueError, match="negative"):
        lnp.vectorize(abs, excluded={-1})
    with pytest.raises(TypeError, match="positions and keywords"):
        lnp.vectorize(abs, excluded={1.5})
