#!/usr/bin/env python3
"""Prints polynomials.h: near-minimax approximations, by Lawson's reweighted least squares. Needs mpmath."""
import struct

from mpmath import (atanh, cos, erf, erfc, exp, expm1, log, log1p, lu_solve, matrix, mp, mpf, pi, rgamma, sin, sqrt,
                    tanh)

mp.dps = 80


def fit(f, weight, low, high, terms, denominator_terms=0):
    """Minimises the largest weight * |P / Q - f|, where Q(0) = 1. Gives P, Q and that error."""
    count = 8 * (terms + denominator_terms)
    xs = [(low + high) / 2 + (high - low) / 2 * cos(pi * (i + mpf(0.5)) / count) for i in range(count)]
    points = [(x, f(x), abs(weight(x))) for x in xs]
    rows = [[x**k for k in range(terms)] + [-y * x**k for k in range(1, denominator_terms + 1)] for x, y, _ in points]
    emphasis, q = [mpf(1)] * count, [mpf(1)]
    for _ in range(25):
        scales = [sqrt(e) * w / mp.polyval(q[::-1], x) for e, (x, _, w) in zip(emphasis, points)]
        a = matrix([[s * value for value in row] for s, row in zip(scales, rows)])
        b = matrix([s * y for s, (_, y, _) in zip(scales, points)])
        solution = list(lu_solve(a.T * a, a.T * b))
        p, q = solution[:terms], [mpf(1)] + solution[terms:]
        errors = [w * abs(mp.polyval(p[::-1], x) / mp.polyval(q[::-1], x) - y) for x, y, w in points]
        emphasis = [e * error / max(errors) for e, error in zip(emphasis, errors)]
    return p, q, max(errors)


def literal(kind, value):
    if kind == "double":
        return float(value).hex()
    digits, exponent = struct.unpack("f", struct.pack("f", float(value)))[0].hex().split("p")
    return f"{digits[:-7]}p{exponent}f"


def horner(kind, name, coefficients):
    highest, *rest = [literal(kind, c) for c in reversed(coefficients)]
    print(f"HELPER {kind} {name}({kind} x) {{\n  {kind} p = {highest};")
    print("".join(f"  p = mad(p, x, {c});\n" for c in rest) + "  return p;\n}")


def emit(name, meaning, f, weight, low, high, **terms_by_kind):
    for kind, terms in terms_by_kind.items():
        p, q, error = fit(f, weight, mpf(low), mpf(high), *(terms if isinstance(terms, tuple) else (terms,)))
        print(f"\n// {meaning}, for x in [{float(low):.3g}, {float(high):.3g}]. Error 2^{float(log(error, 2)):.1f}.")
        horner(kind, name if len(q) == 1 else name + "_numerator", p)
        if len(q) > 1:
            horner(kind, name + "_denominator", q)


def of_square(f):
    return lambda x: f(sqrt(x))


print("// Made by fit_polynomials.py. An error is that of the whole function, before any rounding.\n#pragma once")
print('\n#include "instructions.h"')
emit("exp_tail", "expm1(x) = x + x^2 P(x)", lambda x: (expm1(x) - x) / x**2, lambda x: x**2 / expm1(x),
     -0.348, 0.348, float=5, double=10)
emit("log_tail", "log1p(x) = x + x^2 P(x)", lambda x: (log1p(x) - x) / x**2, lambda x: x**2 / log1p(x),
     sqrt(0.5) - 1, sqrt(2) - 1, float=9)
emit("atanh_tail", "2 atanh(s) = 2s + 2s^3/3 + s^5 P(x), x = s^2",
     of_square(lambda s: (2 * atanh(s) - 2 * s - 2 * s**3 / 3) / s**5), lambda x: x**2 / 2, 0, 0.0295, float=3, double=7)
emit("sin_tail", "sin(r) = r + r^3 P(x), x = r^2", of_square(lambda r: (sin(r) - r) / r**3),
     of_square(lambda r: r**3 / sin(r)), 0, 0.63, float=3, double=6)
emit("cos_tail", "cos(r) = 1 + x P(x), x = r^2", of_square(lambda r: (cos(r) - 1) / r**2),
     of_square(lambda r: r**2 / cos(r)), 0, 0.63, float=4, double=7)
emit("sin_of_turns", "sin(2 pi t) = t P(x), x = t^2", of_square(lambda t: sin(2 * pi * t) / t), lambda x: 1 / (2 * pi),
     0, 0.25, float=6)
emit("cos_of_turns", "cos(2 pi t) = 1 + x P(x), x = t^2", of_square(lambda t: (cos(2 * pi * t) - 1) / t**2),
     lambda x: x, 0, 0.25, float=6)
emit("tanh_tail", "tanh(a) = a + a^3 P(x), x = a^2", of_square(lambda a: (tanh(a) - a) / a**3),
     of_square(lambda a: a**3 / tanh(a)), 0, 0.391, float=4)
emit("erf", "erf(a) = a P(x) / Q(x), x = a^2", of_square(lambda a: erf(a) / a), of_square(lambda a: a / erf(a)),
     0, 15.4, float=(6, 5))
emit("erfc", "erfc(x) = exp(-x^2) P(x) / Q(x)", lambda x: erfc(x) * exp(x * x), lambda x: exp(-x * x) / erfc(x),
     0, 10.1, float=(5, 5))
emit("erf_near_zero", "erf(a) = a P(x), x = a^2", of_square(lambda a: erf(a) / a), of_square(lambda a: a / erf(a)),
     0, 0.5625, double=11)
with mp.workdps(160):  # So long a quotient is ill-conditioned.
    emit("erfc", "erfc(x) = exp(-x^2) P(x) / Q(x)", lambda x: erfc(x) * exp(x * x), lambda x: exp(-x * x) / erfc(x),
         0, 27.3, double=(10, 10))
emit("reciprocal_gamma_tail", "1 / tgamma(1 + x) = 1 + x P(x)", lambda x: (rgamma(1 + x) - 1) / x,
     lambda x: x / rgamma(1 + x), -0.5, 0.5, double=15)
