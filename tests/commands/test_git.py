"""git is held to the real one, on a copy of a host's repository."""

import os
import re
import shutil
import subprocess

import pytest

from oncall_env.commands import open_shell
from oncall_env.host.git import worktree
from oncall_env.host.git.objects import LINK
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.tasks.catalogue import healthy_host
from oncall_env.twin.staging.repositories import import_stream

READING = """\
git log
git log --oneline -p
git log -3 --stat
git log -4 --stat -p --skip 1
git log --oneline --stat --reverse -n 6 -U0
git log --format='%h %an <%ae> %ad %s%d' --date=short --name-status
git log -5 --pretty=format:'%H %ci %cr' --name-only
git log -3 --pretty=format:%h -p
git log -3 --format=%h --shortstat; git log -2 --format= --numstat
git log --graph --decorate --oneline -3; git log --pretty=fuller -1; git log --graph -2
git log --since='3 days ago' --oneline; git log --until=2.days --oneline; git log --oneline HEAD~3..HEAD
git log --oneline -S port; git log --oneline -G 'Max|pool' -p; git log --oneline -i --grep=AUTO --author=root
git log --oneline -- systemd '*.conf'; cd systemd; git log --oneline --name-only .; git ls-files . | head -n 3
git log nonsense; git log nonsense -- hosts; git log -- /tmp; git show HEAD~999; git nonsense
git show; git show --stat HEAD^ HEAD~2; git show -s --format=%B HEAD
git show HEAD:hostname HEAD~4:fstab HEAD:cron.d; git show HEAD:none; git show none:hosts
git show HEAD:/etc/hosts
git diff; git diff HEAD~5 --stat; git diff HEAD~9 HEAD~2 -R; git diff HEAD~3..HEAD --name-only
git diff --quiet
git status; git status -sb --ignored; git check-ignore -v letsencrypt/renewal/x hostname
git blame -L 1,+2 -s fstab
for file in $(git diff --name-only HEAD~9); do git blame -s $file; git blame HEAD -- $file; done
git blame none
git blame HEAD~2 -- fstab
git rev-parse HEAD; git rev-parse --short HEAD~1; git rev-parse --abbrev-ref HEAD; git branch -v; git describe
"""

CHANGING = """\
git commit -qam tidy; printf 'a\\nb\\nc\\nd\\ne\\n' > list; mkdir new; echo x > new/x; rm timezone; git status
git add list; git status -s; git diff --cached; git commit -m one; git add none; git commit
sed -i s/b/B/ list; git commit -m two -m why list; sed -i s/e/E/ list; git add -A; git commit -m three
git commit -m no
git revert --no-edit HEAD~1; cat list; git log -2 --stat
sed -i s/E/F/ list; git revert --no-edit HEAD~1; git commit -qam four
git revert --no-edit HEAD~2; cat list; git status; git status -s; git commit -m early; git revert HEAD
git revert --abort; git status; git revert --abort
git revert -n HEAD~2; echo merged > list; git add list; git status; git commit -m five
git checkout HEAD~2 -- list; git status -s; git restore --staged list; git status -s
git restore list; cat list
git checkout HEAD~1 list; git reset -q --hard
git checkout none; git restore -s HEAD~3 list; git diff; git checkout list; git restore none
git rm list; git reset; git reset --hard; git commit --amend -m six; git reset --hard HEAD~1
git log --oneline -3
"""


@pytest.fixture
def both(tmp_path):
    """Runs a line on a simulated host and with real git, and returns what each printed."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    host = healthy_host(3, needs=ANY_HOST)
    shell, top, now = open_shell(host, cwd="/etc"), tmp_path / "etc", str(host.clock.now)
    for path, blob in worktree.read_files(host.fs, "/etc").items():
        (file := top / path).parent.mkdir(parents=True, exist_ok=True)
        if blob.mode == LINK:
            file.symlink_to(blob.data.decode())
        else:
            file.write_bytes(blob.data)
            file.chmod(int(blob.mode[3:], 8))
    times = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{now} +0000")
    environment = {"PATH": os.environ["PATH"], "TERM": "dumb", "GIT_TEST_DATE_NOW": now, "TZ": "UTC", **times}

    def real(line, stdin=b""):
        options = {"cwd": top, "env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(["bash", "-c", line], input=stdin, check=False, **options).stdout.decode()

    real("git init -q -b master")
    (top / ".git/config").write_bytes(host.fs.read("/etc/.git/config"))
    checkout = host.history.repositories[host.fs.stat("/etc/.git").number]
    real("git fast-import --quiet; git reset -q", b"".join(import_stream(checkout.repository)))

    def run(line):
        # stdout and stderr are apart, since only real git interleaves them.
        parted = re.sub(r"(git [^;|()]*)(;|$)", r'{ \1; echo "status $?"; } 2>/tmp/err; cat /tmp/err\2', line)
        simulated = shell.run(f"cd /etc; {parted}").output
        return simulated, real(parted.replace("/tmp/err", f"{tmp_path}/err")).replace(str(top), "/etc")

    return run


def test_history_reads_as_with_real_git(both):
    for line in READING.splitlines():
        simulated, real = both(line)
        assert simulated == real, line


def test_commits_reverts_and_conflicts_go_as_with_real_git(both):
    for line in CHANGING.splitlines():
        simulated, real = both(line)
        assert simulated == real, line


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git status", "not a git repository"),
        ("sudo -u deploy git -C /etc log", "not a git repository"),
        ("git -C /nowhere log", "cannot change to '/nowhere'"),
        ("git -C /etc stash", "unsupported command 'stash'"),
        ("git -C /etc log --walk-reflogs", "unsupported option '--walk-reflogs'"),
        ("git -C /etc log -G '(a+)+'", "unsupported regular expression"),
        ("git -C /etc checkout HEAD~1", "switching commits is unsupported"),
        ("cp -a /etc /root/etc; git -C /root/etc log", "a copy of a repository is unsupported"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(line, expected):
    result = open_shell(healthy_host()).run(line)
    assert expected in result.output
    assert result.exit_code in (128, 129)


def test_a_fork_has_its_own_commits():
    host = healthy_host()
    fork, count = host.fork(), "git -C /etc log --oneline | wc -l"
    open_shell(fork).run("git -C /etc commit --allow-empty -m note")
    assert int(open_shell(fork).run(count).output) == int(open_shell(host).run(count).output) + 1
