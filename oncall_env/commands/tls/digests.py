"""openssl dgst, under its own name and those of its algorithms."""

import hashlib

from oncall_env.commands.registry import Invocation

NAMES = {"md5": "MD5", "sha1": "SHA1", "sha256": "SHA2-256", "sha512": "SHA2-512"}
OPTIONS = f"{' '.join(NAMES)} r|coreutils hex"


def digest(run: Invocation) -> None:
    verb = run.call.argv[0]
    algorithm = run.options.last_of(*NAMES) or (verb if verb in NAMES else "sha256")
    for source in run.operands or ["-"]:
        with run.attempt(source):
            text = hashlib.new(algorithm, run.read(source).data).hexdigest()
            name = "stdin" if source == "-" else source
            run.print(f"{text} *{name}" if "r" in run.options else f"{NAMES[algorithm]}({name})= {text}")
