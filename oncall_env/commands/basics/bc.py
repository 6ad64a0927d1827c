"""bc, for expressions and variables. The interpreter's own has floating point, and gets `scale` wrong."""

import operator
import re
from collections import deque

from oncall_env.commands.basics import decimals
from oncall_env.commands.basics.decimals import MOST_DIGITS, Number, calculate
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command

_TOKEN = re.compile(r"[\dA-F]+\.?[\dA-F]*|\.[\dA-F]+|[a-z][a-z\d_]*|&&|\|\||[-+*/%^<>=!]=|\S", re.ASCII)
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}
_LEVELS = (("||",), ("&&",), tuple(_COMPARISONS), ("+", "-"), ("*", "/", "%"))  # the loosest first
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "^=")
_RANGES = {"scale": range(MOST_DIGITS // 10 + 1), "ibase": range(2, 17), "obase": range(2, 17)}
_LIBRARY = {"l": decimals.logarithm, "e": decimals.exponential}
_KEYWORDS = ("define", "for", "if", "length", "print", "read", "while", '"', "{", "[")
_WIDTH = 68
_EFFORT_TO_CALCULATE = 20


class _Calculator:
    """Raises SyntaxError, ValueError or an ArithmeticError."""

    def __init__(self, run: Invocation) -> None:
        self._run = run
        self._tokens: deque[str] = deque()
        self._variables = {
            "scale": Number(20 * ("l" in run.options)),
            "ibase": Number(10),
            "obase": Number(10),
        }

    def _setting(self, name: str) -> int:
        return self._variables[name].units

    def carry_out(self, statement: str) -> None:
        self._tokens = tokens = deque(_TOKEN.findall(statement))
        if keyword := next((token for token in tokens if token in _KEYWORDS), None):
            raise UsageError(f"unsupported statement '{keyword}'")
        name, mark = "", ""
        if len(tokens) > 1 and tokens[0][0].islower() and tokens[1] in _ASSIGNMENTS:
            name, mark = tokens.popleft(), tokens.popleft()
        elif not tokens:
            return
        value = self._expression(0)
        if tokens:
            raise SyntaxError
        if mark[1:]:
            value = calculate(mark[0], self._variables.get(name, Number(0)), value, self._setting("scale"))
        if name in _RANGES and (value := value.at(0)).units not in _RANGES[name]:
            raise UsageError(f"unsupported value for {name}")
        self._variables[name or "last"] = value
        if not name:
            text = value.text(self._setting("obase"))
            self._run.spend(effort=len(text) * (1 + len(text) // 100))
            self._run.print("\\\n".join(text[at : at + _WIDTH] for at in range(0, len(text), _WIDTH)))

    def _accept(self, *wanted: str) -> str:
        return self._tokens.popleft() if self._tokens and self._tokens[0] in wanted else ""

    def _expression(self, level: int) -> Number:
        if level == len(_LEVELS):
            return self._power()
        value = self._expression(level + 1)
        while sign := self._accept(*_LEVELS[level]):
            right = self._expression(level + 1)
            if sign in _COMPARISONS:
                value = Number(int(_COMPARISONS[sign](calculate("-", value, right, 0).units, 0)))
            elif sign in ("||", "&&"):
                value = Number(int((any if sign == "||" else all)((value.units, right.units))))
            else:
                value = calculate(sign, value, right, self._setting("scale"))
        return value

    def _power(self) -> Number:
        value = self._operand()
        return calculate("^", value, self._power(), self._setting("scale")) if self._accept("^") else value

    def _operand(self) -> Number:
        self._run.spend(effort=_EFFORT_TO_CALCULATE)
        token = self._tokens.popleft() if self._tokens else ")"
        if token == "-":
            return calculate("-", Number(0), self._operand(), 0)
        if token == "(":
            value = self._expression(0)
            if not self._accept(")"):
                raise SyntaxError
            return value
        if re.match(r"\.?[0-9A-F]", token):
            return Number.parse(token, self._setting("ibase"))
        if not re.match("[a-z]", token):
            raise SyntaxError
        if not (self._tokens and self._tokens[0] == "("):
            return self._variables.get(token, Number(0))
        functions = {"sqrt": decimals.square_root, **(_LIBRARY if "l" in self._run.options else {})}
        if token not in functions:
            raise UsageError(f"unsupported function '{token}'")
        self._run.spend(effort=50 * _EFFORT_TO_CALCULATE)
        return functions[token](self._operand(), self._setting("scale"))


@command("bc", "l|mathlib q|quiet", as_caller=True)
def bc(run: Invocation) -> None:
    calculator = _Calculator(run)
    for name in [*run.operands, "-"]:
        with run.attempt(name):
            lines = run.read(name).data.decode(errors="replace").replace("\\\n", "").split("\n")
            for number, line in enumerate(lines, start=1):
                try:
                    for statement in line.partition("#")[0].split(";"):
                        run.spend(effort=1 + len(statement))
                        if statement.strip() == "quit":
                            return
                        calculator.carry_out(statement)
                except SyntaxError:
                    run.warn(f"(standard_in) {number}: syntax error")
                except ZeroDivisionError:
                    run.warn("Runtime error (func=(main), adr=3): Divide by zero")
                except (ArithmeticError, ValueError):
                    raise UsageError("unsupported: a number that is too long, or not real") from None
