"""locale"""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command

_CATEGORIES = (
    *("CTYPE", "NUMERIC", "TIME", "COLLATE", "MONETARY", "MESSAGES"),
    *("PAPER", "NAME", "ADDRESS", "TELEPHONE", "MEASUREMENT", "IDENTIFICATION"),
)


@command("locale", "a|all-locales")
def locale(run: Invocation) -> None:
    env = run.call.env
    if run.operands:
        raise UsageError(f"unsupported name '{run.operands[0]}'")
    if "a" in run.options:
        run.print("C\nC.utf8\nPOSIX")
        return
    run.print(f"LANG={env.get('LANG', '')}\nLANGUAGE={env.get('LANGUAGE', '')}")
    for name in (f"LC_{category}" for category in _CATEGORIES):
        implied = f'"{env.get("LC_ALL") or env.get("LANG") or "POSIX"}"'
        run.print(f"{name}={env[name] if name in env and not env.get('LC_ALL') else implied}")
    run.print(f"LC_ALL={env.get('LC_ALL', '')}")
