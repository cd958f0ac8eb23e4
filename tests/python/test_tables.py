"""Work on many arrays under jit: its results against NumPy's loop, and the plans that make it one launch."""

import re
from functools import reduce

import numpy as np
import pytest

import lanewise as lw
import lanewise.numpy as lnp
from lanewise import foreach


def arrays(count, seed=0, dtype=np.float32):
    random = np.random.default_rng(seed)
    shapes = [(17 + 3 * i,) if i % 3 else (2 + i % 5, 9 + i) for i in range(count)]
    return [random.uniform(0.5, 2, shape).astype(dtype) for shape in shapes]


def copies(tree):
    return lw.tree.map(np.array, tree)


def assert_close(found, expected):
    found, expected = lw.tree.leaves(found), lw.tree.leaves(expected)
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        assert np.shape(one) == np.shape(other)
        np.testing.assert_allclose(one, other, rtol=2e-5, atol=2e-6)


def plan_of(function, *args):
    return lw.jit(function).lower(*args).as_text("plan")


def launches(plan):
    return len(re.findall(r"^ *(kernel|copy)", plan, re.MULTILINE))


def code_size(function, *args):
    return sum(map(int, re.findall(r"(\d+) instructions", plan_of(function, *args))))


def largest_temporary(plan):
    return max(map(int, re.findall(r"\((\d+) bytes\)", plan)), default=0)


def adam(xp, p, g, m, v, step, rate):
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - rate * (m / (1 - 0.9**step)) / (xp.sqrt(v / (1 - 0.999**step)) + 1e-8), m, v


def mapped_adam(xp):
    def step(ps, gs, ms, vs, step, rate):
        return [adam(xp, *leaves, step, rate) for leaves in zip(ps, gs, ms, vs, strict=True)]

    return step


def adam_with_counters(xp):
    def step(ps, gs, ms, vs, steps, rate):
        leaves = zip(ps, gs, ms, vs, steps, strict=True)
        return [(*adam(xp, p, g, m, v, t + 1, rate), t + 1) for p, g, m, v, t in leaves]

    return step


def adam_in_place(ps, gs, ms, vs, step, rate):
    foreach.lerp_(ms, gs, 0.1)
    foreach.mul_(vs, 0.999)
    foreach.addcmul_(vs, gs, gs, value=0.001)
    roots = foreach.sqrt(foreach.div(vs, 1 - 0.999**step))
    foreach.add_(roots, 1e-8)
    foreach.addcdiv_(ps, ms, roots, value=-rate / (1 - 0.9**step))


def adam_state(count):
    return [arrays(count, seed) for seed in range(4)]


def test_a_mapped_update_is_one_table_after_its_scalars():
    state = adam_state(40)
    assert_close(lw.jit(mapped_adam(lnp))(*state, 3.0, 0.01), mapped_adam(np)(*state, 3.0, 0.01))
    plan = plan_of(mapped_adam(lnp), *state, 3.0, 0.01)
    assert launches(plan) == 2 and "a table of 40 entries" in plan
    assert largest_temporary(plan) <= 8


def test_a_chain_of_writes_is_one_table_over_the_arguments():
    state = adam_state(40)
    expected = mapped_adam(np)(*state, 3.0, 0.01)
    lw.jit(adam_in_place)(*state, 3.0, 0.01)
    assert_close(list(zip(state[0], state[2], state[3], strict=True)), expected)
    plan = plan_of(adam_in_place, *state, 3.0, 0.01)
    assert launches(plan) == 2 and largest_temporary(plan) <= 8


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_short_list_is_written_in_place_too(count):
    assert largest_temporary(plan_of(adam_in_place, *adam_state(count), 3.0, 0.01)) <= 8


def test_counters_for_each_leaf_add_no_code():
    def inputs(count):
        return *adam_state(count), [np.float32(1 + i % 7) for i in range(count)], 0.01

    assert_close(lw.jit(adam_with_counters(lnp))(*inputs(30)), adam_with_counters(np)(*inputs(30)))
    assert code_size(adam_with_counters(lnp), *inputs(10)) == code_size(adam_with_counters(lnp), *inputs(90))
    assert launches(plan_of(adam_with_counters(lnp), *inputs(30))) <= 3


def clipped(xp, total):
    def clip(gs):
        scale = xp.minimum(1.0, 2.0 / total(xp, gs))
        return [g * scale for g in gs], scale

    return clip


TOTALS = {
    "sum": lambda xp, gs: xp.sqrt(sum(xp.sum(g * g) for g in gs)),
    "dots": lambda xp, gs: xp.sqrt(sum(xp.dot(g.ravel(), g.ravel()) for g in gs)),
    "stack": lambda xp, gs: xp.linalg.norm(xp.stack([xp.sqrt(xp.sum(g * g)) for g in gs])),
    "largest": lambda xp, gs: reduce(xp.maximum, [xp.max(abs(g)) * 3 for g in gs]),
}


@pytest.mark.parametrize("total", TOTALS.values(), ids=TOTALS)
def test_clipping_makes_two_passes_and_its_code_does_not_grow(total):
    clip = clipped(lnp, total)
    assert_close(lw.jit(clip)(arrays(50)), clipped(np, total)(arrays(50)))
    plan = plan_of(clip, arrays(50))
    assert plan.count(f"50 entries, {sum(a.size for a in arrays(50))} lanes") == 2
    assert largest_temporary(plan) <= 4 * 50
    assert code_size(clip, arrays(400)) <= 1.2 * code_size(clip, arrays(200))


BROADCASTS = {
    "rows": lambda a, b, c: (c,),
    "matrices": lambda a, b, c: (b, c),
    "columns": lambda a, b, c: (a, b, 1),
    "channels": lambda a, b, c: (b, 1),
}


def broadcasting_step(weights, others, copied):
    norms = foreach.norm(foreach.mul(weights, foreach.exp(others)))
    sums = foreach.add(others, weights)
    foreach.addcmul_(weights, others, sums, value=0.5)
    foreach.copy_(copied, others)
    foreach.neg_(others)
    return norms, sums


def broadcasting_arguments(shapes, smaller):
    random = np.random.default_rng(0)
    weights = [random.uniform(0.5, 2, shape).astype(np.float32) for shape in shapes]
    others = [random.uniform(0.5, 2, smaller(*shape)).astype(np.float32) for shape in shapes]
    return weights, others, copies(weights)


@pytest.mark.parametrize("smaller", BROADCASTS.values(), ids=BROADCASTS)
def test_operands_that_are_broadcast_add_no_code(smaller):
    step = lw.jit(broadcasting_step)
    shapes = [(2 + i % 3, 2 + i % 7, 2 + i) for i in range(90)]
    lowered = [step.lower(*broadcasting_arguments(shapes[:count], smaller)) for count in (70, 90)]
    assert lowered[0].as_text("source") == lowered[1].as_text("source")
    shapes[3] = (7, 331, 263)  # threads and partial sums cut it within a run
    found, expected = broadcasting_arguments(shapes, smaller), broadcasting_arguments(shapes, smaller)
    assert_close((step(*found), found), (broadcasting_step(*expected), expected))


@pytest.mark.parametrize("smaller", [*BROADCASTS.values(), lambda a, b, c: (a, 1, c)])
def test_broadcast_operands_of_writes_follow_sizes_that_vary(smaller):
    step = lw.jit(broadcasting_step)
    for shape in [(2, 3, 4), (3, 5, 7), (4, 6, 9), (4, 1, 9), (5, 2, 1), (5, 0, 3), (2, 2, 2)]:
        found, expected = broadcasting_arguments([shape], smaller), broadcasting_arguments([shape], smaller)
        assert_close((step(*found), found), (broadcasting_step(*expected), expected))


@pytest.mark.parametrize("depth", [1, 4])
def test_a_long_list_of_small_products_adds_no_code(depth):
    function = lw.jit(lambda lefts, rights: foreach.sin(foreach.mm(foreach.sqrt(lefts), rights)))
    random = np.random.default_rng(0)
    lefts = [random.random((1 + i % 7, depth)) for i in range(140)]
    rights = [random.random((depth, 1 + i)) for i in range(140)]
    lines = [function.lower(lefts[:n], rights[:n]).as_text("source").count("\n") for n in (100, 140)]
    assert lines[0] == lines[1]
    assert_close(
        function(lefts, rights), [np.sin(np.sqrt(a) @ b) for a, b in zip(lefts, rights, strict=True)]
    )


def test_numbers_that_are_written_to_scalars_add_no_code():
    reset = lw.jit(lambda counters: foreach.copy_(counters, list(range(len(counters)))))
    counters = [np.array(7.0) for _ in range(140)]
    assert reset.lower(counters[:70]).as_text("source") == reset.lower(counters).as_text("source")
    for count in (3, 140):
        reset(counters[:count])
        assert counters[:count] == list(range(count))


def test_a_sum_of_many_scalars_keeps_its_order():
    leaves = [np.full(20, 1e8 * (-1) ** (i // 2) if i % 2 else 0.37 * i, np.float32) for i in range(40)]
    found = lw.jit(lambda xs: sum(lnp.max(x) for x in xs))(leaves)
    assert found == sum(x.max() for x in leaves)


def test_numbers_that_differ_by_position_are_data():
    def scale(xs, packed):
        return [x * (i + 2.5) + packed[i] for i, x in enumerate(xs)]

    packed = np.arange(30, dtype=np.float32)
    assert_close(lw.jit(scale)(arrays(30), packed), scale(arrays(30), packed))
    assert launches(plan_of(scale, arrays(30), packed)) == 1


def test_leaves_of_every_size_and_dtype_agree_with_the_loop():
    shapes = [(), (1,), (0,), (1, 1), (3, 0), (5,), (100_003,), (16,), (2, 3, 4)] * 9
    random = np.random.default_rng(1)
    leaves = [random.normal(size=s).astype("f8" if i % 2 else "f4") for i, s in enumerate(shapes)]

    def work(xp):
        return lambda xs, a: [(xp.where(x > 0, x * a, -x), x < a, xp.sum(abs(x))) for x in xs]

    assert_close(lw.jit(work(lnp))(leaves, 0.5), work(np)(leaves, 0.5))


def test_a_trust_ratio_recomputes_its_update_and_stores_nothing():
    def step(xp):
        def leaf(p, g):
            update = xp.tanh(g) + 0.1 * p
            return p - xp.sqrt(xp.sum(p * p) / xp.sum(update * update)) * update

        return lambda ps, gs: list(map(leaf, ps, gs))

    state = arrays(20), arrays(20, 1)
    assert_close(lw.jit(step(lnp))(*state), step(np)(*state))
    plan = plan_of(step(lnp), *state)
    assert launches(plan) == 3 and largest_temporary(plan) == 4


def test_a_scan_over_many_leaves_has_one_table_in_its_body():
    def decay(xs):
        return lw.lax.scan(lambda xs, rate: ([x - rate * x * x for x in xs], None), xs, rates)[0]

    rates = np.linspace(0.01, 0.1, 5, dtype=np.float32)
    expected = arrays(60)
    for rate in rates:
        expected = [x - rate * x * x for x in expected]
    assert_close(lw.jit(decay)(arrays(60)), expected)
    plan = plan_of(decay, arrays(60))
    assert plan.count("\n  kernel") == plan.count("a table of") == 1
    assert code_size(decay, arrays(120)) <= 1.2 * code_size(decay, arrays(60))


def test_a_scan_that_clips_many_short_leaves_does_not_grow():
    def repeated(xs):
        return lw.lax.scan(lambda xs, _: clipped(lnp, TOTALS["sum"])(xs), xs, None, length=100)[0]

    leaves = [np.full(17 + i % 9, i + 1, np.float32) for i in range(400)]
    assert_close(lw.jit(repeated)(leaves[:40]), clipped(np, TOTALS["sum"])(leaves[:40])[0])
    assert code_size(repeated, leaves) <= 1.2 * code_size(repeated, leaves[:200])


def test_extremes_keep_nans_and_the_signs_of_zeros():
    rows = [[0.0, -0.0], [-0.0, 0.0], [-0.0, -0.0], [0.0, 0.0], [1, np.nan], [np.nan, 1], [-np.inf, np.inf]]
    leaves = [np.array(row * 20) for row in rows]
    found = lw.jit(lambda xs: [(lnp.min(x), lnp.max(x)) for x in xs])(leaves)
    expected = "[-0.0, 0.0, -0.0, 0.0, -0.0, -0.0, 0.0, 0.0, nan, nan, nan, nan, -inf, inf]"
    assert str([float(x) for x in lw.tree.leaves(found)]) == expected


def test_weights_that_are_used_after_their_update_are_still_one_table():
    def step(ps, gs, ms, vs, x):
        adam_in_place(ps, gs, ms, vs, 3.0, 0.01)
        return reduce(lambda h, w: lnp.tanh(h @ w / 20), ps, x)

    state = [[np.full((20, 20), 0.1 * (i + k + 1)) for i in range(6)] for k in range(4)]
    weights = [new[0] for new in mapped_adam(np)(*state, 3.0, 0.01)]
    expected = reduce(lambda h, w: np.tanh(h @ w / 20), weights, np.ones(20))
    assert_close([lw.jit(step)(*state, np.ones(20)), state[0]], [expected, weights])
    plan = plan_of(step, *state, np.ones(20))
    assert plan.count("a table of") == 1 and "copy" not in plan


def test_an_update_after_a_gradient_is_one_table():
    random = np.random.default_rng(2)
    layers = [(random.normal(size=(20 + i, 21 + i)) / 5, random.normal(size=21 + i)) for i in range(10)]
    x = random.normal(size=(30, 20))

    def loss(layers):
        return lnp.sum(reduce(lambda h, layer: lnp.tanh(h @ layer[0] + layer[1]), layers, x) ** 2)

    def update(layers, moments, gradients):
        moments = lw.tree.map(lambda m, g: 0.9 * m + g, moments, gradients)
        return lw.tree.map(lambda p, m: p - 0.1 * m, layers, moments), moments

    def step(layers, moments):
        return update(layers, moments, lw.grad(loss)(layers))

    assert_close(lw.jit(step)(layers, layers), update(layers, layers, copies(lw.grad(loss)(layers))))
    assert plan_of(step, layers, layers).count("a table of 20 entries") == 1


def test_the_gradient_of_stacked_norms_does_not_grow():
    gradient = lw.grad(lambda xs: lnp.sum(lnp.sin(lnp.stack([lnp.sum(x * x) for x in xs]))))
    leaves = arrays(40, dtype=np.float64)
    assert_close(lw.jit(gradient)(leaves), [2 * x * np.cos(np.sum(x * x)) for x in leaves])
    assert code_size(gradient, arrays(400)) <= 1.2 * code_size(gradient, arrays(200))


def test_work_on_one_batch_stays_one_kernel():
    def features(x):
        return lnp.stack([lnp.tanh(x[i] * 2) + 1 for i in range(12)])

    assert "table" not in plan_of(lw.vmap(features), np.ones((1000, 12)))


def test_a_second_model_is_traced_with_fixed_sizes():
    double = lw.jit(lambda xs: [2 * x for x in xs])
    for longer in (0, 1, 2):
        leaves = [np.ones(20 + 3 * i + longer) for i in range(300)]
        assert_close(double(leaves), [2 * x for x in leaves])
        assert not lw.make_graph(double)(leaves).dimensions


def test_a_few_sizes_that_vary_serve_every_call():
    total = lw.jit(lambda xs: [(x + 1, lnp.sum(x)) for x in xs])
    for size in (20, 30, 50, 5000):
        leaves = [np.full((size, 2 + i % 3), i + 0.5) for i in range(24)]
        assert_close(total(leaves), [(x + 1, x.sum()) for x in leaves])
    assert total.history().traces == 2


# Writes


def swap(xs, ys):
    kept = foreach.clone(xs)
    foreach.copy_(xs, ys)
    foreach.copy_(ys, kept)


def cross(xs, ys):
    total = foreach.add(xs, ys)
    foreach.sub_(ys, xs)
    foreach.copy_(xs, total)


def give_old_and_new(xs, ys):
    old = foreach.clone(xs)
    foreach.mul_(xs, ys)
    return old, foreach.clone(xs), foreach.norm(old)


def use_and_clear(xs, ys):
    foreach.add_(xs, ys, alpha=lnp.sum(lnp.stack(foreach.max(ys))))
    foreach.zero_(ys)


def read_a_neighbour(xs, ys):
    foreach.add_(xs, [lnp.mean(x) for x in xs[1:] + xs[:1]])
    foreach.mul_(ys, [x[::-1] for x in xs])


def loop_after_writing(xs, ys):
    foreach.add_(xs, ys)
    return lw.lax.while_loop(lambda x: lnp.sum(x) < 1e3, lambda x: x * 2, xs[0])


WRITERS = [swap, cross, give_old_and_new, use_and_clear, read_a_neighbour, loop_after_writing]


@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("writer", WRITERS)
def test_writes_under_jit_are_those_without_it(writer, count):
    def state():
        return [
            [*arrays(count, seed), np.full(17, seed + 1.0, "f4"), np.full(17, 3.0, "f4")] for seed in (0, 1)
        ]

    found, expected, compiled = state(), state(), lw.jit(writer)
    for _ in range(2):
        assert_close(compiled(*found), writer(*expected))
        assert_close(found, expected)


@pytest.mark.parametrize("writer", [cross, use_and_clear])
def test_writes_that_read_one_another_need_no_copy(writer):
    plan = plan_of(writer, arrays(12), arrays(12, 1))
    assert "copy" not in plan and largest_temporary(plan) <= 4 * 12


def test_nothing_is_written_before_a_callback_that_fails():
    def refuse(x):
        raise RuntimeError("refused")

    @lw.jit
    def step(xs):
        foreach.add_(xs, 1)
        return lw.pure_callback(refuse, xs[0], xs[0])

    leaves = arrays(8)
    with pytest.raises(RuntimeError, match="refused"):
        step(leaves)
    assert_close(leaves, arrays(8))


def test_a_loop_before_the_writes_leaves_them_in_place():
    def step(xs, counts):
        foreach.add_(counts, 1)
        foreach.mul_(xs, lw.lax.while_loop(lambda x: x < 100, lambda x: x * 2, xs[1][0]))

    plan = plan_of(step, arrays(12), arrays(12))
    assert "copy" not in plan and largest_temporary(plan) <= 4


def test_a_nested_jit_hands_its_writes_on():
    inner = lw.jit(lambda xs: foreach.mul_(xs, 2))
    leaves = arrays(6)
    returned = lw.jit(lambda xs: (inner(xs), foreach.add_(xs, 1))[1])(leaves)
    assert_close(leaves, [2 * x + 1 for x in arrays(6)])
    assert_close(returned, leaves)


def test_writes_follow_sizes_that_vary():
    step = lw.jit(lambda xs, rate: foreach.mul_(xs, rate))
    for size in (20, 30, 1, 0, 70_000):
        leaves = [np.ones((size, i + 1)) for i in range(5)]
        step(leaves, 3.0)
        assert_close(leaves, [np.full((size, i + 1), 3.0) for i in range(5)])
