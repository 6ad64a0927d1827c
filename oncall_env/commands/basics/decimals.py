"""The arithmetic of bc: exact decimals, cut off and never rounded."""

import math
from decimal import Context, Decimal
from typing import NamedTuple

MOST_DIGITS = 1000
_DIGITS = "0123456789ABCDEF"


class Number(NamedTuple):
    units: int  # of its last decimal place
    scale: int = 0

    @classmethod
    def parse(cls, text: str, base: int) -> "Number":
        whole, _, fraction = text.partition(".")
        if len(text) > MOST_DIGITS:
            raise OverflowError
        units = 0
        for digit in whole + fraction:  # a lone digit keeps its value in any base
            units = units * base + min(_DIGITS.index(digit), 15 if len(text) == 1 else base - 1)
        return cls(units * 10 ** len(fraction) // base ** len(fraction), len(fraction))

    def at(self, scale: int) -> "Number":
        return _quotient(self.units * 10**scale, 10**self.scale, scale)

    def text(self, base: int) -> str:
        whole, fraction = divmod(abs(self.units), 10**self.scale)
        digits = ""
        while whole:
            whole, digit = divmod(whole, base)
            digits = _DIGITS[digit] + digits
        digits += "." * bool(self.scale)
        reached = 1
        while reached < 10**self.scale:
            digit, fraction = divmod(fraction * base, 10**self.scale)
            digits, reached = digits + _DIGITS[digit], reached * base
        return "-" * (self.units < 0) + digits if self.units else "0"


def _quotient(dividend: int, divisor: int, scale: int) -> Number:
    units = abs(dividend) // abs(divisor)
    if units.bit_length() > 8 * MOST_DIGITS or scale > 2 * MOST_DIGITS:
        raise OverflowError
    return Number(units if (dividend < 0) == (divisor < 0) else -units, scale)


def calculate(operator: str, left: Number, right: Number, scale: int) -> Number:
    """With as many decimals as POSIX gives each operator. Raises an ArithmeticError."""
    finer = max(left.scale, right.scale)
    match operator:
        case "+":
            return Number(left.at(finer).units + right.at(finer).units, finer)
        case "-":
            return Number(left.at(finer).units - right.at(finer).units, finer)
        case "*":
            exact = Number(left.units * right.units, left.scale + right.scale)
            return exact.at(min(exact.scale, max(scale, finer)))
        case "/":
            return _quotient(left.units * 10 ** (right.scale + scale), right.units * 10**left.scale, scale)
        case "%":
            times = calculate("/", left, right, scale)
            return calculate("-", left, Number(times.units * right.units, scale + right.scale), scale)
    power = right.at(0).units
    if abs(power) * max(left.units.bit_length() - 1, left.scale) > 8 * MOST_DIGITS or abs(power) > 10**6:
        raise OverflowError
    exact = Number(left.units ** abs(power), left.scale * abs(power))
    if power < 0:
        return calculate("/", Number(1), exact, scale)
    return exact.at(min(exact.scale, max(scale, left.scale)))


def square_root(number: Number, scale: int) -> Number:
    scale = max(scale, number.scale)
    return Number(math.isqrt(number.at(2 * scale).units), scale)


def _approximated(name: str, number: Number, scale: int) -> Number:
    context = Context(prec=scale + 60)
    result = getattr(context, name)(context.scaleb(Decimal(number.units), -number.scale))
    return Number(int(context.scaleb(result, scale)), scale)


def logarithm(number: Number, scale: int) -> Number:
    return _approximated("ln", number, scale)


def exponential(number: Number, scale: int) -> Number:
    if number.at(0).units > 100:
        raise OverflowError
    return _approximated("exp", number, scale)
