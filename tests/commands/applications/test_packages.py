import json

import pytest

from oncall_env.commands.applications.npm_project import satisfies
from oncall_env.host.change_log import Verb
from oncall_env.host.packages import Package
from oncall_env.host.site import Role


@pytest.fixture
def release(host):
    """The current release, which has lost its node_modules."""
    directory = host.fs.realpath(f"{host.site.app_root}/current")
    with host.changes.paused:
        host.fs.remove_tree(f"{directory}/node_modules")
    return directory


def restarts(host, sh):
    return sh(f"systemctl restart {host.site[Role.APP].unit}").exit_code == 0


@pytest.mark.parametrize(
    "line",
    ["cd {} && npm ci --omit=dev", "cd {}/dist && npm install", "npm --prefix {} i express --no-audit"],
)
def test_installing_restores_the_application_in_one_act(host, sh, release, line):
    before = host.clock.now
    assert sh(line.format(release)).output == "\nadded 3 packages in 4s\n"
    assert [act[:2] for act in host.changes.entries] == [(Verb.WRITE, f"{release}/node_modules")]
    assert host.clock.now == before + 4
    assert restarts(host, sh)


@pytest.mark.parametrize(
    "line", ["npm i -g express pg", "npm i express", "npm -C {} i express@latest", "npm -C {} ci --dry-run"]
)
def test_installing_elsewhere_or_another_version_does_not(host, sh, release, line):
    assert sh(line.format(release)).exit_code == 0
    assert not restarts(host, sh)


def test_ls_names_what_is_missing(sh, release):
    result = sh(f"npm ls --prefix {release}")
    assert result.exit_code == 1
    assert "UNMET DEPENDENCY express@^4.21.2" in result.output


def test_a_complete_install_is_left_alone(host, sh):
    assert "up to date" in sh(f"npm install -C {host.site.app_root}/current").output
    assert host.changes.entries == []


def test_names_are_saved_and_dropped(host, sh):
    sh("npm i uuid@9 lodash; npm uninstall lodash")
    assert json.loads(host.fs.text("/root/package.json")) == {"dependencies": {"uuid": "^9.0.1"}}
    assert list(host.fs.stat("/root/node_modules").entries) == ["uuid"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("npm i no-such-package", "E404"),
        ("npm i pg@99", "ETARGET"),
        ("npm ci", "EUSAGE"),
        ("npm install", "ENOENT"),
        ("echo { > package.json; npm install", "EJSONPARSE"),
        (
            "npm i pg >/dev/null; sed -i s/pg/zod/ package.json; sed -i s/8.13.1/3/ package.json; npm ci",
            "EUSAGE",
        ),
        ("sudo -u redis npm i -g pg", "EACCES"),
    ],
)
def test_npm_fails_with_its_own_codes(sh, line, code):
    result = sh(line)
    assert result.exit_code
    assert result.output.startswith(f"npm error code {code}\n")


def test_an_install_needs_room(host, sh, release):
    volume = host.fs.stat(release).volume
    host.fs.write(f"{release}/ballast", b"x", size=host.fs.available(volume, privileged=True) - 8192)
    assert "npm error code ENOSPC" in sh(f"npm ci -C {release}").output


@pytest.mark.parametrize(
    ("wanted", "fits"),
    [
        ("^8.11.3", True),
        ("~8.11.3", False),
        ("8", True),
        ("8.x", True),
        (">=7", True),
        ("8.11.3", False),
        ("^9", False),
    ],
)
def test_version_ranges(wanted, fits):
    assert satisfies(Package("pg", "8.13.1"), wanted) is fits


def test_apt_cannot_install_but_can_clean(host, sh):
    assert "Temporary failure resolving" in sh("apt-get update").output
    assert sh("apt-get install -y htop").exit_code == 100
    sh("apt-get clean")
    assert not host.fs.find("/var/cache/apt/pkgcache.bin")


def test_dpkg_lists_only_packages_whose_files_exist(sh):
    packages = sh("dpkg -l | tail -n +6 | awk '{print $2}'").output.split()
    assert {"bash", "nginx", "nginx-common"} <= set(packages)
    assert [name for name in packages if sh(f"dpkg -L {name}").output == "/.\n"] == []
    assert sh(f"dpkg -L {' '.join(packages)} | xargs ls -d").exit_code == 0


@pytest.mark.parametrize(
    ("script", "output"),
    [
        (
            "dpkg -S /usr/sbin/nginx nginx.conf",
            "nginx: /usr/sbin/nginx\nnginx-common: /etc/nginx/nginx.conf\n",
        ),
        ("dpkg -S /usr/bin/ls", "dpkg-query: no path found matching pattern /usr/bin/ls\n"),
        ("dpkg -L nginx", "/.\n/usr\n/usr/sbin\n/usr/sbin/nginx\n"),
        ("dpkg -s cron | grep Status", "Status: install ok installed\n"),
        (r"dpkg-query -Wf '${Package;-6}|${db:Status-Abbrev}\n' cron", "cron  |ii \n"),
        ("dpkg-query -Wf '${Installed-Size}' cron", "dpkg-query: unsupported field 'Installed-Size'\n"),
        ("apt-cache policy cron | head -2; apt-cache policy htop", "cron:\n  Installed: 3.0pl1-162\n"),
        ("apt list --installed 2>/dev/null | grep ^nginx | cut -d/ -f1", "nginx\nnginx-common\n"),
        ("dpkg -V curl coreutils rsyslog", ""),
        ("echo >> /etc/rsyslog.conf; dpkg -V rsyslog", "??5?????? c /etc/rsyslog.conf\n"),
        ("rm /usr/bin/curl; dpkg -V curl", "missing     /usr/bin/curl\n"),
        ("apt-get -s clean >/dev/null; ls /var/cache/apt", "archives\npkgcache.bin\n"),
    ],
)
def test_questions_about_packages(sh, script, output):
    assert sh(script).output == output


def test_dpkg_names_the_pattern_that_matches_nothing(sh):
    result = sh("dpkg -l nginx htop")
    assert "ii  nginx" in result.output
    assert result.output.endswith("dpkg-query: no packages found matching htop\n")
    assert result.exit_code == 1


def test_a_workstation_lacks_the_servers_packages(ops):
    assert [ops(f"dpkg -l {name}").exit_code for name in ("curl", "nginx", "certbot")] == [0, 1, 1]
