"""Designed incidents: which faults a spec may join, and the files that hold specs."""

from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from oncall_env.common.difficulty import Difficulty, difficulty_of
from oncall_env.common.protocol import Setup, Spec, Split
from oncall_env.common.rng import Streams
from oncall_env.faults.fault import DEEP, faults_of
from oncall_env.faults.host.common.combinations import HostCombination
from oncall_env.faults.host.common.fault import HostFault, Layer
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.runtimes import RUNTIMES
from oncall_env.tasks.catalogue import HeldOut, UnknownTask, find_task, stage_incident
from oncall_env.tasks.incidents.host import stage_on_host
from oncall_env.tasks.incidents.incident import Incident

STEPS = 50
LONGEST_FILE = 20_000  # bytes


class BadSpec(ValueError):
    """A spec, or dials, that describe no incident that can be staged."""


def joinable(split: Split) -> dict[str, HostFault[Any]]:
    """The faults that a spec may name."""
    return {
        fault.task_id: fault
        for fault in faults_of("host")
        if isinstance(fault, HostFault) and fault.is_built_in and fault.verdict == "fixed"
        if fault.tier != DEEP
        if split == "test" or not fault.held_out
    }


def layer_of(fault: HostFault[Any]) -> str:
    return fault.layer.name.lower() if fault.layer else "host"


def outermost_first(names: tuple[str, ...], split: Split) -> tuple[HostFault[Any], ...]:
    """Raises BadSpec or HeldOut. A fault without a layer is innermost, as it needs a healthy host."""
    try:
        tasks = [find_task(name, split).task_id for name in names]
    except UnknownTask as error:
        raise BadSpec(str(error)) from error
    known = joinable(split)
    if others := [name for name in tasks if name not in known]:
        raise BadSpec(f"{others[0]} is not a fault of a host that can be repaired there.")
    faults = tuple(sorted((known[name] for name in tasks), key=lambda fault: fault.layer or len(Layer) + 1))
    for one, other in combinations(faults, 2):
        if one.layer is other.layer:
            raise BadSpec(f"{one.task_id} and {other.task_id} are both of the layer {layer_of(one)}.")
        if other.task_id in one.clashes_with or one.task_id in other.clashes_with:
            raise BadSpec(f"{one.task_id} and {other.task_id} keep each other from being repaired.")
    is_in_the_mix = all(fault.layer for fault in faults)
    if split != "test" and is_in_the_mix and (whole := HostCombination(faults)).held_out:
        raise HeldOut(f"{whole.task_id} is held out: it exists only in the split test, not in {split}.")
    return faults


def check_setup(setup: Setup) -> None:
    """Raises UnknownTask, HeldOut or BadSpec for what is wrong whatever the seed."""
    task = find_task(setup.task_id, setup.split)
    if setup.spec:
        outermost_first(setup.spec.faults, setup.split)
    if not setup.all_dials:
        return
    if task.world != "host":
        raise BadSpec(f"Dials are for a host, and {task.task_id} is a {task.world} task.")
    wanted = difficulty_of(setup.difficulty, *setup.all_dials)
    for what, names, known in (("runtime", wanted.runtimes, RUNTIMES), ("proxy", wanted.proxies, PROXIES)):
        if unknown := [name for name in names if name not in known]:
            raise BadSpec(f"Unknown {what} {unknown[0][:100]!r}. There are {', '.join(sorted(known))}.")
    if setup.split != "test" and (kept := [name for name in wanted.runtimes if RUNTIMES[name].held_out]):
        raise HeldOut(f"{kept[0]} is held out: it exists only in the split test, not in {setup.split}.")


def incident_of(setup: Setup) -> Incident[Any]:
    """Of a setup that has its seed."""
    assert setup.seed is not None
    check_setup(setup)
    if setup.spec:
        return _stage(setup.spec, setup.seed, setup.split, difficulty_of(setup.difficulty, *setup.all_dials))
    return stage_incident(
        find_task(setup.task_id).task_id, setup.seed, setup.split, setup.difficulty, setup.dials
    )


@lru_cache(maxsize=32)
def _stage(spec: Spec, seed: int, split: Split, difficulty: Difficulty) -> Incident[Any]:
    scenario = HostCombination(outermost_first(spec.faults, split))
    vars(scenario).update(task_id="host", max_steps=STEPS)  # it is no task of the catalogue's
    try:
        return stage_on_host(scenario, Streams(seed, split), difficulty, spec.red_herrings)
    except Exception as error:  # a fault is written for a healthy host, and may find what it needs gone
        raise BadSpec(f"With seed {seed}, one of these faults keeps another from striking.") from error


def parse_spec(text: bytes) -> Spec:
    if len(text) > LONGEST_FILE:
        raise BadSpec(f"a spec has at most {LONGEST_FILE:,} bytes")
    try:
        return Spec.model_validate(yaml.safe_load(text))
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadSpec(f"{'.'.join(map(str, problem['loc'])) or 'not a spec'}: {problem['msg']}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise BadSpec(f"not YAML: {' '.join(str(error).split())}") from None


def spec_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in (".yaml", ".yml"))


def read_specs(place: Path, split: Split) -> list[Spec]:
    """One file, or those of a folder."""
    specs: dict[str, Spec] = {}
    for path in spec_files(place) if place.is_dir() else [place]:
        try:
            spec = parse_spec(path.read_bytes())
            check_setup(Setup(spec=spec, split=split))
        except (BadSpec, HeldOut) as error:
            raise BadSpec(f"{path}: {error}") from None
        if specs.setdefault(spec.name, spec) != spec:
            raise BadSpec(f"{path}: another spec is called {spec.name} too")
    if not specs:
        raise BadSpec(f"{place} holds no .yaml file")
    return list(specs.values())


def write_spec(spec: Spec, folder: Path) -> Path:
    path = folder / f"{spec.name}.yaml"
    text = yaml.safe_dump(spec.model_dump(mode="json"), sort_keys=False, allow_unicode=True, width=110)
    path.write_text(text, encoding="utf-8")
    return path
