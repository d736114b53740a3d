"""Print mpmath.txt, the values that the package's references are tested against.

Needs Debian's python3-mpmath. From the package's directory:

    /usr/bin/python3 testdata/generate.py > testdata/mpmath.txt
"""

import math
import random
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mpmath import mp, mpf

Args = tuple[float, ...]
Formula = Callable[..., mpf]

# Exact sums and quotients of float32 values span up to 554 bits.
EXACT_BITS = 600
# Enough for erfinv(1 - x) at the smallest float32, with float64's bits to spare.
WORKING_BITS = 256
TINY = 2.0**-149
HUGE = 2.0**128 - 2.0**104


@dataclass(frozen=True)
class Function:
    formula: Formula
    inputs: list[Args]
    exact: bool = False


def float32(x: float) -> float:
    return float(struct.unpack("f", struct.pack("f", x))[0])


def round_to_float32(x: mpf) -> mpf:
    """Round once, to nearest even: going through a float would round twice."""
    if x == 0:
        return x
    quantum = mp.ldexp(1, max(mp.frexp(x)[1] - 24, -149))
    rounded = mp.nint(x / quantum) * quantum
    return rounded if abs(rounded) <= HUGE else mp.sign(x) * mp.inf


def next_after(x: float, y: float) -> mpf:
    (bits,) = struct.unpack("I", struct.pack("f", abs(x)))
    bits += int(mp.sign(x) * mp.sign(y - x))
    return mp.sign(x) * struct.unpack("f", struct.pack("I", bits))[0]


def trunc(x: mpf) -> mpf:
    return mp.sign(x) * mp.floor(abs(x))


def cbrt(x: mpf) -> mpf:
    return mp.sign(x) * mp.cbrt(abs(x))


def length(*coordinates: mpf) -> mpf:
    return mp.norm(coordinates)


def reciprocal(formula: Formula) -> Formula:
    return lambda *args: 1 / formula(*args)


def linear(lo: float, hi: float, count: int = 24) -> list[Args]:
    return [(random.uniform(lo, hi),) for _ in range(count)]


def geometric(lo: float, hi: float, count: int = 16) -> list[Args]:
    """Both ends, and draws that give each binade between them equal weight."""
    return [(lo,), (hi,)] + [(lo * (hi / lo) ** random.random(),) for _ in range(count)]


def around(*points: float) -> list[Args]:
    """The float32 nearest to each point, and both its neighbours."""
    nearest = [float32(point) for point in points]
    return [(float(next_after(x, y)),) for x in nearest for y in (-HUGE, x, HUGE)]


def approaching(limit: float, side: int) -> list[Args]:
    return [(limit + side * abs(limit) * 2.0**-bits,) for bits in range(2, 24, 3)]


def signed(inputs: list[Args]) -> list[Args]:
    return [tuple(random.choice((-x, x)) for x in args) for args in inputs]


def vectors(arity: int, spread: float = 16) -> list[Args]:
    """Arguments of any scale, within a factor of spread of one another."""
    scales = geometric(TINY * spread, HUGE, 28)
    return signed([tuple(x / spread ** random.random() for _ in range(arity)) for (x,) in scales])


def functions() -> dict[str, Function]:
    positive = geometric(TINY, HUGE, 24)
    anywhere = signed(positive) + linear(-20, 20)
    small = signed(geometric(TINY, 0.5))
    unit = small + linear(-1, 1) + approaching(1, -1) + approaching(-1, 1) + [(1 - 2.0**-24,)]
    logarithms = positive + linear(0, 4) + approaching(1, -1) + approaching(1, 1)
    fractions = signed(geometric(0.01, 2.0**31, 24) + around(0.5, 1, 1.5, 2.5, 2.0**22, 2.0**23))
    # Each lies extremely close to a multiple of pi/2.
    hard_angles = around(math.pi / 2, math.pi, 252.898209, 52516.4336, 21999384576, 16367173 * 2.0**72)
    angles = anywhere + signed(geometric(1e4, 1e12) + around(2.0**28) + hard_angles)
    bessel = positive + linear(0, 30)
    modified_bessel = small + linear(-92, 92, 32) + around(25)
    pairs, triples, quadruples = vectors(2), vectors(3), vectors(4)
    extreme_pairs: list[Args] = [(HUGE, TINY), (TINY, -HUGE), (HUGE, -HUGE), (-TINY, TINY)]
    divisions = vectors(2, 2.0**100) + [(HUGE, 11 * TINY), (3, 2), (5, 2), (-7, 2), (3 * TINY, 2 * TINY)]
    multiply_adds: list[Args] = [
        *((x, 1.1, -1.1 * x) for (x,) in geometric(TINY, 1e38, 12)),
        *signed([(x, x / 3, x * x / 7) for (x,) in geometric(1e-22, 1e19, 12)]),
        (1 + 2.0**-12, 1 + 2.0**-12, 2.0**-80),
        (1 + 2.0**-23, 1.5, -(2.0**-80)),
        (2.0**-75 + 2.0**-98, 2.0**-75 - 2.0**-98, 2.0**-127 + TINY),
        (HUGE, 2, -HUGE),
    ]
    bases = geometric(TINY, HUGE) + approaching(1, -1) + approaching(1, 1)
    powers: list[Args] = [(x, random.uniform(-150, 128) / math.log2(x)) for (x,) in bases]
    powers += [(-1.5, 201), (-1.5, -200), (-1 - 2.0**-23, 2**24 - 1), (-1 - 2.0**-23, 2**29)]
    lgamma_zeros = around(-2.45702474, -2.74768265, -3.14358089, -3.95529428, -4.03936184, 1, 2)
    by_poles: list[Args] = [x for pole in (-1, -10, -34, -41) for x in around(pole) if x != (pole,)]

    return {
        "acosf": Function(mp.acos, unit),
        "acoshf": Function(mp.acosh, geometric(1, HUGE) + linear(1, 10) + approaching(1, 1)),
        "asinf": Function(mp.asin, unit),
        "asinhf": Function(mp.asinh, anywhere),
        "atan2f": Function(mp.atan2, pairs + extreme_pairs),
        "atanf": Function(mp.atan, anywhere),
        "atanhf": Function(mp.atanh, unit),
        "cbrtf": Function(cbrt, anywhere),
        "ceilf": Function(mp.ceil, fractions, exact=True),
        "copysignf": Function(lambda x, y: abs(x) * mp.sign(y), pairs, exact=True),
        "cosf": Function(mp.cos, angles),
        "coshf": Function(mp.cosh, small + linear(-90, 90)),
        "cospif": Function(mp.cospi, small + fractions),
        "cyl_bessel_i0f": Function(lambda x: mp.besseli(0, x), modified_bessel),
        "cyl_bessel_i1f": Function(lambda x: mp.besseli(1, x), modified_bessel),
        "erfcf": Function(mp.erfc, small + linear(-4, 10.1, 32)),
        "erfcinvf": Function(
            lambda x: mp.erfinv(1 - x),
            geometric(TINY, 0.5, 32) + linear(0, 2) + around(2.0**-29, 1) + approaching(2, -1),
        ),
        "erfcxf": Function(lambda x: mp.exp(x * x) * mp.erfc(x), positive + linear(-9.4, 30, 32) + around(25)),
        "erff": Function(mp.erf, small + linear(-4, 4)),
        "erfinvf": Function(mp.erfinv, unit),
        "exp10f": Function(lambda x: mp.power(10, x), small + linear(-46, 39)),
        "exp2f": Function(lambda x: mp.power(2, x), small + linear(-151, 129)),
        "expf": Function(mp.exp, small + linear(-104, 89) + around(-103.97208, 88.72284)),
        "expm1f": Function(mp.expm1, small + linear(-18, 89)),
        "fabsf": Function(abs, small, exact=True),
        "fdimf": Function(lambda x, y: max(x - y, mp.zero), pairs + extreme_pairs, exact=True),
        "fdividef": Function(lambda x, y: x / y, divisions + extreme_pairs, exact=True),
        "floorf": Function(mp.floor, fractions, exact=True),
        "fmaf": Function(lambda x, y, z: x * y + z, multiply_adds, exact=True),
        "fmaxf": Function(max, pairs, exact=True),
        "fminf": Function(min, pairs, exact=True),
        "fmodf": Function(lambda x, y: x - y * trunc(x / y), divisions, exact=True),
        "hypotf": Function(length, pairs + extreme_pairs),
        "j0f": Function(mp.j0, signed(bessel + around(2.40482556, 5.52007811, 8.65372791))),
        "j1f": Function(mp.j1, signed(bessel + around(3.83170597, 7.01558667, 10.1734681))),
        "lgammaf": Function(lambda x: mp.loggamma(x).real, positive + linear(-40, 20) + lgamma_zeros + by_poles),
        "log10f": Function(mp.log10, logarithms),
        "log1pf": Function(mp.log1p, positive + small + approaching(-1, 1)),
        "log2f": Function(lambda x: mp.log(x, 2), logarithms),
        "logbf": Function(lambda x: mpf(mp.frexp(x)[1] - 1), signed(positive + around(1, 2.0**-126)), exact=True),
        "logf": Function(mp.log, logarithms),
        "nextafterf": Function(next_after, pairs + extreme_pairs, exact=True),
        "norm3df": Function(length, triples),
        "norm4df": Function(length, quadruples),
        "normcdff": Function(mp.ncdf, small + linear(-14.2, 6, 32)),
        "normcdfinvf": Function(
            lambda p: mp.sqrt(2) * mp.erfinv(2 * p - 1),
            geometric(TINY, 0.25, 32) + linear(0, 1) + around(0.5) + approaching(1, -1),
        ),
        "powf": Function(mp.power, powers),
        "rcbrtf": Function(reciprocal(cbrt), anywhere),
        "remainderf": Function(lambda x, y: x - y * mp.nint(x / y), divisions, exact=True),
        "rhypotf": Function(reciprocal(length), pairs + extreme_pairs),
        "rnorm3df": Function(reciprocal(length), triples),
        "rnorm4df": Function(reciprocal(length), quadruples),
        "roundf": Function(lambda x: trunc(x + mp.sign(x) / 2), fractions, exact=True),
        "rsqrtf": Function(reciprocal(mp.sqrt), positive),
        "sinf": Function(mp.sin, angles),
        "sinhf": Function(mp.sinh, small + linear(-90, 90)),
        "sinpif": Function(mp.sinpi, small + fractions),
        "sqrtf": Function(mp.sqrt, positive, exact=True),
        "tanf": Function(mp.tan, angles),
        "tanhf": Function(mp.tanh, small + linear(-10, 10)),
        "tgammaf": Function(mp.gamma, small + linear(-43, 36, 32) + by_poles),
        "truncf": Function(trunc, fractions, exact=True),
        "y0f": Function(lambda x: mp.bessely(0, x), bessel + around(0.893576966, 3.95767842, 7.08605106)),
        "y1f": Function(lambda x: mp.bessely(1, x), bessel + around(2.19714133, 5.42968104, 8.59600587)),
    }


def evaluate(function: Function, args: Args) -> float:
    with mp.workprec(EXACT_BITS if function.exact else WORKING_BITS):
        value = function.formula(*map(mpf, args))
        return float(round_to_float32(value) if function.exact else value)


def lines() -> Iterator[str]:
    yield "# Code generated by generate.py. DO NOT EDIT."
    yield "# Arguments, then the value. Under a heading marked exact it is rounded to float32."
    for name, function in functions().items():
        yield f"= {name} exact" if function.exact else f"= {name}"
        for inputs in function.inputs:
            args = tuple(map(float32, inputs))
            yield " ".join([*(f"{x:.9g}" for x in args), f"{evaluate(function, args):.13g}"])


if __name__ == "__main__":
    random.seed(1)
    print("\n".join(lines()))
