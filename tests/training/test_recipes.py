import subprocess
import sys

import pytest

from oncall_env.cli import main
from oncall_env.training import CannotTrain
from oncall_env.training.grpo import grpo_config
from oncall_env.training.hardware import Accelerator, check
from oncall_env.training.recipe import BUILT_IN, load_recipe
from oncall_env.training.runs import Run
from oncall_env.training.sft import sft_config

SMOKE = BUILT_IN["smoke"].read_text()
AMD = Accelerator("AMD Instinct MI300X", hip="7.0", has_amd_card=True, bitsandbytes="0.50.0", vllm="0.20")


@pytest.mark.parametrize("name", BUILT_IN)
def test_trl_builds_the_configs_of_every_recipe(name, tmp_path):
    run = Run(load_recipe(name), tmp_path, Accelerator())
    assert sft_config(run).max_length == run.recipe.limits.episode_tokens
    config = grpo_config(run)
    assert config.max_steps == run.recipe.grpo.steps
    assert config.generation_batch_size % config.num_generations == 0


@pytest.mark.parametrize(
    ("hardware", "name", "remedy"),
    [
        (Accelerator(cuda="13.0", has_amd_card=True), "cpu", "Install ROCm's torch"),
        (AMD._replace(bitsandbytes="0.49.2"), "single-gpu", "bitsandbytes>=0.50"),
        (AMD._replace(bitsandbytes=None), "single-gpu", "pip install bitsandbytes"),
        (AMD._replace(vllm=None), "mi300x", "use_vllm = false"),
        (Accelerator(), "single-gpu", "needs a GPU"),
    ],
)
def test_an_installation_that_cannot_work_is_refused_with_its_remedy(hardware, name, remedy):
    with pytest.raises(CannotTrain, match=remedy):
        check(hardware, load_recipe(name))


def test_a_sound_installation_passes_and_is_named():
    nvidia = Accelerator("NVIDIA L4", cuda="13.0", has_amd_card=True, bitsandbytes="0.45.0")
    for hardware, name in [
        (AMD, "mi300x"),
        (AMD, "single-gpu"),
        (nvidia, "single-gpu"),
        (Accelerator(), "cpu"),
    ]:
        check(hardware, load_recipe(name))
    check(AMD._replace(vllm=None), load_recipe("mi300x"), "sft")
    assert list(map(str, (AMD, nvidia, Accelerator()))) == [
        "HIP 7.0: AMD Instinct MI300X",
        "CUDA 13.0: NVIDIA L4",
        "CPU",
    ]


def test_a_recipe_saved_on_windows_is_the_same(tmp_path):
    (tmp_path / "r.toml").write_text(SMOKE.replace("easy", "Easy"), "utf-8-sig", newline="\r\n")
    assert load_recipe(str(tmp_path / "r.toml")) == load_recipe("SMOKE")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format"),
        ("turns =", "trns =", "limits.trns"),
        ("easy", "eazy", "Unknown task"),
        ("easy", "stale_pid_file", "held out"),
        ("[limits]", "[limits", "is not TOML"),
        ("num_generations", "generations", "do not suit GRPOConfig"),
        ("num_generations", "top_k", "cannot set top_k"),
    ],
)
def test_a_mistake_in_a_recipe_is_named_before_any_training(old, new, message, tmp_path, capsys):
    (tmp_path / "r.toml").write_text(SMOKE.replace(old, new))
    assert main(["train", "grpo", "--recipe", str(tmp_path / "r.toml"), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out/sft").exists()


def test_without_torch_the_rest_works_and_training_names_its_extra(tmp_path):
    code = (
        "import sys; sys.modules['torch'] = None\n"
        "import oncall_env.server.app, oncall_env.training.tools, oncall_env.cli as cli\n"
        f"sys.exit(cli.main(['train', 'sft', '--recipe', 'smoke', '--out', {str(tmp_path)!r}]))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, "pip install '.[train]'" in result.stderr) == (2, True), result.stderr
