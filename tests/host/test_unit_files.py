import pytest

from oncall_env.common.units import GB, MB
from oncall_env.host.layout import plant
from oncall_env.host.unit_files import assignments, read_unit

PATH = "/etc/systemd/system/x.service"


def unit_of(host, text, drop_in=""):
    plant(host.fs, PATH, text)
    plant(host.fs, f"{PATH}.d/override.conf", drop_in)
    return read_unit(host.fs, "x.service")


def test_a_drop_in_replaces_a_setting_and_adds_to_a_list(host):
    unit = unit_of(host, "[Unit]\nAfter=a\n[Service]\nUser=one", "[Unit]\nAfter=b\n[Service]\nUser = two")
    assert (unit.words("After"), unit.get("User")) == (["a", "b"], "two")


def test_an_empty_assignment_clears_a_list(host):
    unit = unit_of(host, "[Service]\nExecStart=/a", "[Service]\nExecStart=\nExecStart=/b 'c d' \\\n  e")
    assert unit.words("ExecStart") == ["/b", "c d", "e"]


def test_a_line_that_is_ignored_is_complained_of(host):
    unit = unit_of(host, "User=a\r\n[Unit]\r\nUser=b\r\n")
    assert unit.get("User") == ""
    assert unit.complaints == (
        f"{PATH}:1: Assignment outside of section. Ignoring.",
        f"{PATH}:3: Unknown key 'User' in section [Unit], ignoring.",
    )


def test_a_key_that_only_the_real_one_models_is_taken_quietly(host):
    unit = unit_of(host, "[Unit]\nPartOf=a\nX-Team=b\n[Service]\nProtectSystem=full\nCPUQuota=5%\nNice=1")
    assert (unit.get("ProtectSystem"), unit.complaints) == ("full", ())


def test_assignments_are_listed_whether_known_or_not():
    found = assignments(b"A=1\n# note\n[Service]\n; note\nUser = a=b\nFrob=\n")
    assert list(found) == [("", "A", "1"), ("Service", "User", "a=b"), ("Service", "Frob", "")]


@pytest.mark.parametrize(
    ("text", "limit"), [("512M", 512 * MB), ("1.5G", 1536 * MB), ("25%", 2 * GB), ("infinity", 0)]
)
def test_memory_limits(host, text, limit):
    assert unit_of(host, f"[Service]\nMemoryMax={text}").memory_max(8 * GB) == limit


@pytest.mark.parametrize(
    "line",
    ["MemoryMax=2GB", "MemoryMax=2g", "MemoryMax=0", "LimitNOFILE=64k", "LimitNOFILE=9:8", "Restart=yes"],
)
def test_a_value_that_systemd_ignores_leaves_the_earlier_one(host, line):
    earlier = "[Service]\nMemoryMax=1G\nLimitNOFILE=100\nRestart=always"
    unit = unit_of(host, earlier, f"[Service]\n{line}")
    assert "ignoring" in unit.complaints[0]
    assert unit.settings == unit_of(host, earlier).settings


def test_an_instance_takes_its_template_and_the_drop_ins_of_both(host):
    plant(host.fs, "/etc/systemd/system/t@.service", "[Service]\nExecStart=/a %i %I %n 5%%")
    plant(
        host.fs,
        "/etc/systemd/system/t@.service.d",
        {"1.conf": "[Unit]\nAfter=a", "2.conf": "[Unit]\nAfter=b"},
    )
    plant(host.fs, "/etc/systemd/system/t@x-y.service.d/2.conf", "[Unit]\nAfter=c")
    unit = read_unit(host.fs, "t@x-y.service")
    assert (unit.get("ExecStart"), unit.words("After")) == ("/a x-y x/y t@x-y.service 5%", ["a", "c"])
