"""The evaluator, precomputed and not, against exact Python arithmetic, at the ends of int64 too."""

import itertools
import math
import operator
import random
from fractions import Fraction

import numpy
import pytest

from lanewise import expr

LOWEST, HIGHEST = -(2**63), 2**63 - 1
INTS = [0, 1, -1, 2, -2, 3, 7, -7, 63, 2**31, 3037000500, 2**53 + 1, 2**62, -(2**62)]
INTS += [HIGHEST, HIGHEST - 1, LOWEST, LOWEST + 1]
DOUBLES = [0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 2.0**53, 2.0**63, -(2.0**63), 5e-324, 1e308]
DOUBLES += [math.inf, -math.inf, math.nan]
NUMBERS = {int: INTS, float: DOUBLES, bool: [False, True]}
FAULTS = (OverflowError, ZeroDivisionError, ValueError)


def fitted(number):
    if not LOWEST <= number <= HIGHEST:
        raise OverflowError
    return number


def ieee(function):
    def apply(*operands):
        with numpy.errstate(all="ignore"):
            return float(function(*map(numpy.float64, operands)))

    return apply


def arithmetic(on_integers, on_doubles=None, divides=False):
    def apply(*operands):
        if divides and not isinstance(operands[1], float) and operands[1] == 0:
            raise ZeroDivisionError
        if any(isinstance(operand, float) for operand in operands):
            return ieee(on_doubles or on_integers)(*operands)
        result = on_integers(*map(int, operands))
        return result if isinstance(result, float) else fitted(result)

    return apply


def power(a, b):
    if b < 0:
        raise ValueError if a else ZeroDivisionError
    return a ** min(b, 64 + b % 2)


def double_power(a, b):
    """NumPy's own pow may differ from the C library's in the last place."""
    rough = a**b
    return math.pow(a, b) if math.isfinite(rough) else rough


def extreme(choose):
    def apply(a, b):
        if isinstance(a, float) or isinstance(b, float):
            pair = float(a), float(b)
            return (
                math.nan
                if any(map(math.isnan, pair))
                else choose(pair, key=lambda v: (v, math.copysign(1, v)))
            )
        return choose(a, b) if type(a) is type(b) else int(choose(a, b))

    return apply


def to_int(number):
    return fitted(int(number))


def truncated(a, b):
    return math.trunc(Fraction(a, b))


# Each operation as it is built, and as Python computes it.
BINARY = [(op, arithmetic(op)) for op in (operator.add, operator.sub, operator.mul)]
BINARY += [(op, arithmetic(op, divides=True)) for op in (operator.truediv, operator.floordiv, operator.mod)]
BINARY += [(op, op) for op in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)]
BINARY += [
    (expr.div, arithmetic(truncated, operator.truediv, divides=True)),
    (expr.mod, arithmetic(lambda a, b: a - truncated(a, b) * b, numpy.fmod, divides=True)),
    (expr.floor_div, arithmetic(operator.floordiv, divides=True)),
    (expr.ceil_div, arithmetic(lambda a, b: -(-a // b), divides=True)),
    (expr.pow, arithmetic(power, double_power)),
    (expr.minimum, extreme(min)),
    (expr.maximum, extreme(max)),
]
WHOLE_BINARY = [(op, op) for op in (operator.and_, operator.or_, operator.xor)] + [
    (expr.gcd, arithmetic(math.gcd))
]
UNARY = [(operator.neg, arithmetic(operator.neg)), (abs, arithmetic(abs))]
UNARY += [(lambda e, t=t: expr.cast(e, t), f) for t, f in ((int, to_int), (float, float), (bool, bool))]
WHOLE_UNARY = [(operator.invert, lambda a: not a if isinstance(a, bool) else ~a)]


def operations(*types):
    general, whole = (UNARY, WHOLE_UNARY) if len(types) == 1 else (BINARY, WHOLE_BINARY)
    return general if float in types else general + whole


def attempt(function, *operands):
    """A number, or the class of the error."""
    try:
        return function(*operands)
    except FAULTS as error:
        return next(kind for kind in FAULTS if isinstance(error, kind))


def outcome(ev, e):
    value = attempt(ev.evaluate, e)
    if not isinstance(value, expr.Value):
        return value
    return value.as_int() if value.is_int() else value.as_double() if value.is_double() else value.as_bool()


def type_of(e):
    return int if e.is_int() else float if e.is_double() else bool


def evaluators(expressions):
    precomputed = expr.Evaluator()
    precomputed.precompute(expressions)
    return expr.Evaluator(), precomputed


@pytest.mark.parametrize(
    "types", [*itertools.product(NUMBERS), *itertools.product(NUMBERS, repeat=2)], ids=str
)
def test_every_operation_at_every_edge(types):
    """Each operand is a symbol and a constant in turn, so this covers folding and the rules for constants."""
    symbols = [expr.symbol(name, type) for name, type in zip("ab", types, strict=False)]
    for numbers in itertools.product(*(NUMBERS[type] for type in types)):
        forms = list(itertools.product(*zip(symbols, map(expr.constant, numbers), strict=True)))
        cases = [
            (build(*form), attempt(exact, *numbers)) for build, exact in operations(*types) for form in forms
        ]
        for ev in evaluators([e for e, _ in cases]):
            for symbol, number in zip(symbols, numbers, strict=True):
                ev.bind(symbol, number)
            for e, expected in cases:
                assert repr(outcome(ev, e)) == repr(expected), (e, numbers)


def test_the_quotient_of_two_integers_is_rounded_once():
    rng, a, b = random.Random(0), expr.symbol("a", int), expr.symbol("b", int)
    ev, ratio = expr.Evaluator(), a / b
    for _ in range(5000):
        top, bottom = (rng.choice((-1, 1)) * (rng.getrandbits(rng.randint(40, 62)) + 1) for _ in range(2))
        ev.bind(a, top)
        ev.bind(b, bottom)
        assert ev.evaluate(ratio).as_double() == top / bottom


def through(exact, *operands):
    """The first fault among the operands is that of the result."""
    return next((operand for operand in operands if operand in FAULTS), None) or attempt(exact, *operands)


def chosen(type, condition, a, b):
    return condition if condition in FAULTS else through(type, a if condition else b)


def random_program(rng, points, types):
    """Pairs of an expression and what it should come to at each point. The symbols come first."""

    def number(type):
        return rng.randint(-4, 4) if type is int and rng.random() < 0.6 else rng.choice(NUMBERS[type])

    def operand():
        if rng.random() < 0.7:
            return rng.choice(made[-rng.choice((1, 2, len(made))) :])
        constant = number(rng.choice(types))
        return expr.constant(constant), [constant] * points

    made = [
        (expr.symbol(f"s{i}", type), [number(type) for _ in range(points)]) for i, type in enumerate(types)
    ]
    favourite = rng.choice(BINARY)
    for _ in range(20):
        conditions = [pair for pair in made if pair[0].is_bool()]
        if conditions and rng.random() < 0.12:
            expressions, values = zip(rng.choice(conditions), operand(), operand(), strict=True)
            e = expr.where(*expressions)
            made.append((e, [chosen(type_of(e), *point) for point in zip(*values, strict=True)]))
            continue
        expressions, values = zip(*(operand() for _ in range(rng.choice((1, 2, 2, 2, 2)))), strict=True)
        likely = [favourite, favourite, BINARY[0], BINARY[2]] * 5 if len(expressions) == 2 else []
        build, exact = rng.choice(operations(*map(type_of, expressions)) + likely)
        made.append((build(*expressions), [through(exact, *point) for point in zip(*values, strict=True)]))
    return made


@pytest.mark.parametrize("types", [(int,), (int, int, bool), (int, float, bool)], ids=str)
def test_simplifying_keeps_every_result_and_every_error(types):
    rng, points = random.Random(len(types)), 8
    for _ in range(400):
        made = random_program(rng, points, types)
        for ev, point in itertools.product(evaluators([e for e, _ in made]), range(points)):
            for symbol, values in made[: len(types)]:
                ev.bind(symbol, values[point])
            for e, values in made:
                found, expected = outcome(ev, e), values[point]
                if expected in FAULTS:  # of several faults, any may be the one that is reported
                    assert found in FAULTS, (e, found)
                else:
                    assert repr(found) == repr(expected), (e, [v[point] for _, v in made[: len(types)]])


def test_two_constants_in_a_row_keep_every_overflow():
    n = expr.symbol("n", int)
    chainable = [pair for pair in BINARY if pair[0] in (operator.add, operator.sub, operator.mul)]
    chainable += [pair for pair in BINARY if pair[0] in (operator.floordiv, expr.ceil_div)]
    constants = [1, -1, 2, -2, 3, 2**62, HIGHEST, LOWEST]
    (add, exact_add), (mul, exact_mul) = BINARY[0], BINARY[2]
    ev = expr.Evaluator()
    for value, first, second in itertools.product(INTS, constants, constants):
        ev.bind(n, value)
        for (inner, exact_inner), (outer, exact_outer) in itertools.product(chainable, repeat=2):
            expected = through(exact_outer, attempt(exact_inner, value, first), second)
            assert outcome(ev, outer(inner(n, first), second)) == expected
        expected = through(exact_add, attempt(exact_mul, value, first), attempt(exact_mul, value, second))
        assert outcome(ev, add(mul(n, first), mul(n, second))) == expected


def test_a_solved_extent_is_the_only_solution():
    rng, n = random.Random(0), expr.symbol("n", int)
    for _ in range(2000):
        slope, offset, extent = rng.choice((-3, -2, -1, 1, 2, 5)), rng.randint(-9, 9), rng.randint(0, 30)
        ev, solutions = expr.Evaluator(), [i for i in range(-40, 41) if slope * i + offset == extent]
        failure = attempt(ev.bind_shape, ((slope + 2) * n + offset - n * 2,), (extent,))
        assert (failure, ev.evaluate(n)) == ((None, *solutions) if solutions else (ValueError, None))
