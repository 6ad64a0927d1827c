"""What is said where the twin cannot run, or cannot show an incident. No guest is started."""

import pytest

from oncall_env.cli import main
from oncall_env.common.protocol import Dials, Setup, Spec
from oncall_env.faults.fault import scenarios_of
from oncall_env.twin import TwinUnavailable
from oncall_env.twin.guest.cgroups import parents
from oncall_env.twin.support import obstacle

COMMANDS = [
    ["play", "--twin"],
    ["eval", "--twin", "--agent", "expert", "--out", "run"],
    ["serve", "--twin", "--port", "0"],
    ["twin", "check"],
    ["twin", "check", "--commands"],
]


@pytest.mark.parametrize("command", [*COMMANDS, ["twin", "build"]], ids=" ".join)
def test_without_root_the_remedy_is_sudo(command, scratch, monkeypatch, capsys):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    assert main(command) == 2
    assert "Run it with sudo" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_without_an_image_the_remedy_is_to_build_it(command, scratch, monkeypatch, capsys):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    monkeypatch.setattr("shutil.which", lambda name, path: name)
    monkeypatch.setenv("ONCALL_TWIN_HOME", str(scratch))
    assert main(command) == 2
    assert "Run: oncall-env twin build" in capsys.readouterr().err


def test_a_missing_program_is_named_by_its_package(scratch, monkeypatch, capsys):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    monkeypatch.setattr("shutil.which", lambda name, path: name not in ("mmdebstrap", "systemd-nspawn"))
    assert main(["twin", "build"]) == 2
    assert "apt-get install mmdebstrap systemd-container\n" in capsys.readouterr().err


def plain(scenario):
    return Setup(task_id=scenario.task_id, seed=0, split="test", difficulty=0)


def test_a_host_with_a_runtime_that_the_twin_lacks_is_left_out():
    setup = Setup(task_id="cascade", seed=0, split="test", dials={"runtimes": "jvm"})
    assert obstacle(setup) == "a guest lacks the runtime jvm"
    assert not obstacle(setup.model_copy(update={"dials": Dials(runtimes=["node", "python"])}))


def test_most_host_tasks_are_on_the_twin():
    shown = {each.task_id for each in scenarios_of("host") if not obstacle(plain(each))}
    assert len(shown) >= 24
    assert {"false_alarm", "cascade"} <= shown


@pytest.mark.parametrize(
    ("setup", "why"),
    [
        ({"task_id": "memory_hog"}, "memory"),
        ({"task_id": "wrong_upstream+time_sync_off"}, "clock"),
        ({"task_id": "cluster"}, "cluster"),
        ({"task_id": "easy"}, "cluster"),
        (
            {
                "spec": Spec(
                    name="x",
                    faults=["wrong_upstream", "leak_loop"],
                    red_herrings="busy_job",
                    causal_chain="x",
                )
            },
            "memory",
        ),
    ],
)
def test_an_incident_that_a_guest_cannot_show_says_why(setup, why):
    assert why in obstacle(Setup(seed=0, split="test", **setup))


def test_a_mix_is_judged_by_what_it_draws():
    assert {bool(obstacle(Setup(task_id="host", seed=seed))) for seed in range(40)} == {True, False}


def test_with_cgroup2_a_guest_goes_below_the_nearest_cgroup_that_hands_down_limits(tmp_path):
    (tmp_path / "user.slice/session.scope").mkdir(parents=True)
    (tmp_path / "cgroup.controllers").touch()
    handed_down = {".": "cpu memory pids", "user.slice": "memory pids", "user.slice/session.scope": ""}
    for folder, controllers in handed_down.items():
        (tmp_path / folder / "cgroup.subtree_control").write_text(controllers)
    assert parents("0::/user.slice/session.scope\n", tmp_path) == [tmp_path / "user.slice"]

    for folder in handed_down:
        (tmp_path / folder / "cgroup.subtree_control").write_text("pids")
    with pytest.raises(TwinUnavailable, match="cannot limit"):
        parents("0::/user.slice/session.scope\n", tmp_path)


def test_with_both_versions_it_goes_below_the_launchers_own_in_each(tmp_path):
    (tmp_path / "unified").mkdir()
    membership = "3:name=systemd:/a\n2:pids:/\n1:memory:/b/c\n0::/a\n"
    expected = ["unified/a", "systemd/a", "memory/b/c", "pids"]
    assert parents(membership, tmp_path) == [tmp_path / each for each in expected]
    with pytest.raises(TwinUnavailable, match="cannot limit"):
        parents(membership.replace("memory", "cpu"), tmp_path)
