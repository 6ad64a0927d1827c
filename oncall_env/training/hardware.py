"""What a run will train on, and the mistakes of installation that would waste it."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import torch
from packaging.version import Version

from oncall_env.training import CannotTrain
from oncall_env.training.recipe import Recipe

_AMD_DRIVER = Path("/dev/kfd")
_BITSANDBYTES_FOR_ROCM = Version("0.50")  # earlier ones give NaNs in 4 bits


class Accelerator(NamedTuple):
    gpu: str = ""  # its name, if torch can use one
    hip: str | None = None  # the versions that torch was built for
    cuda: str | None = None
    has_amd_card: bool = False
    has_bfloat16: bool = False
    bitsandbytes: str | None = None
    vllm: str | None = None

    def __str__(self) -> str:
        if not self.gpu:
            return "CPU"
        return f"HIP {self.hip}: {self.gpu}" if self.hip else f"CUDA {self.cuda}: {self.gpu}"


def _installed(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _cpu_has_bfloat16() -> bool:
    """Emulated, it is far slower than 32 bits. An older torch cannot say."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def find_hardware() -> Accelerator:
    has_gpu = torch.cuda.is_available()
    return Accelerator(
        torch.cuda.get_device_name() if has_gpu else "",
        torch.version.hip,
        torch.version.cuda,
        _AMD_DRIVER.exists(),
        torch.cuda.is_bf16_supported(including_emulation=False) if has_gpu else _cpu_has_bfloat16(),
        _installed("bitsandbytes"),
        _installed("vllm"),
    )


def check(hardware: Accelerator, recipe: Recipe, stage: str = "grpo") -> None:
    if hardware.has_amd_card and hardware.cuda and not hardware.gpu:
        raise CannotTrain(
            f"this machine has an AMD GPU, but torch was built for CUDA {hardware.cuda}. Install ROCm's "
            "torch, and then this package under a constraint that keeps it, as docs/training.md shows. "
            "To train on the CPU, install the CPU build."
        )
    if stage == "grpo" and recipe.grpo.trainer.get("use_vllm") and not (hardware.gpu and hardware.vllm):
        raise CannotTrain("this recipe samples with vLLM: install it on a GPU, or set use_vllm = false")
    if not (recipe.lora and recipe.lora.four_bit):
        return
    if not hardware.gpu:
        raise CannotTrain("4-bit training needs a GPU, and torch found none. Try the recipe `cpu`.")
    if not hardware.bitsandbytes:
        raise CannotTrain("4-bit training needs bitsandbytes: pip install bitsandbytes")
    if hardware.hip and Version(hardware.bitsandbytes) < _BITSANDBYTES_FOR_ROCM:
        raise CannotTrain(
            f"bitsandbytes {hardware.bitsandbytes} gives NaNs on ROCm: "
            f"pip install 'bitsandbytes>={_BITSANDBYTES_FOR_ROCM}', or set four_bit = false"
        )
