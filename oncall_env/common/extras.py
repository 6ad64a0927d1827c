"""Which extra brings each library that an installation may lack, and how to say so."""

from collections.abc import Iterator
from contextlib import contextmanager

WHOLE, CORE = "openenv-oncall-env", "oncall-env-core"

# By the names that they are imported under. The whole distribution has the first three built in.
_LIBRARIES = {
    "server": "fastapi gradio openenv prometheus_client sse_starlette starlette uvicorn",
    "chat": "httpx openai",
    "twin": "cryptography dns",
    "figures": "matplotlib",
    "gymnasium": "gymnasium",
    "inspect": "anyio inspect_ai",
    "mcp": "mcp",
    "ray": "ray",
    "responder": "alembic bm25s chromadb dateutil ddgs drain3 huggingface_hub langgraph markdown_it numpy "
    "onnxruntime sqlalchemy tokenizers",
    "train": "accelerate datasets packaging peft torch transformers trl",
    "unsloth": "unsloth",
    "verifiers": "verifiers",
}
EXTRA_OF = {library: extra for extra, libraries in _LIBRARIES.items() for library in libraries.split()}


class MissingExtra(ModuleNotFoundError):
    """Its message says what to install."""


@contextmanager
def naming_extras() -> Iterator[None]:
    """Turns a failed import of one of those libraries into a `MissingExtra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        extra = EXTRA_OF.get((error.name or "").partition(".")[0])
        if extra is None or isinstance(error, MissingExtra):
            raise
        raise MissingExtra(f"{error.name} is missing. {_advice(extra)}", name=error.name) from None


def _advice(extra: str) -> str:
    from importlib.metadata import PackageNotFoundError, distribution  # slow, and seldom needed

    whole = "pip install ." if extra in ("server", "chat", "twin") else f"pip install '.[{extra}]'"
    try:
        extras_of_core = distribution(CORE).metadata.get_all("Provides-Extra", [])
    except PackageNotFoundError:
        if extra == "verifiers":
            return (
                "It cannot be installed beside OpenEnv. In the checkout, and in a new environment, run: "
                f"pip install './distributions/core[{extra}]'"
            )
        return f"In the checkout, run: {whole}"
    if extra in extras_of_core:
        return f"Run: pip install '{CORE}[{extra}]'"
    return f"It comes with {WHOLE}, in place of {CORE}. In the checkout, run: pip uninstall {CORE} && {whole}"
