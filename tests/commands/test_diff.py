import pytest

NO_NEWLINE = "\\ No newline at end of file\n"


@pytest.fixture(autouse=True)
def files(sh):
    sh(r"cd /tmp; printf 'a\nb\nc\n' > old; printf 'a\nB\nc\nd' > new")


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("diff old new", f"2c2\n< b\n---\n> B\n3a4\n> d\n{NO_NEWLINE}"),
        ("diff -i new old", f"4d3\n< d\n{NO_NEWLINE}"),
        ("diff -q old new", "Files old and new differ\n"),
        ("diff -yW 30 old new", "a\t\ta\nb\t      |\tB\nc\t\tc\n\t      >\td\n"),
        (
            "diff -u --label x --label y old new",
            f"--- x\n+++ y\n@@ -1,3 +1,4 @@\n a\n-b\n+B\n c\n+d\n{NO_NEWLINE}",
        ),
        (
            "diff -U0 --label x --label y <(seq 9) <(seq 9 | sed '2d; 8s/$/!/')",
            "--- x\n+++ y\n@@ -2 +1,0 @@\n-2\n@@ -8 +7 @@\n-8\n+8!\n",
        ),
        ("echo a | diff - old", "1a2,3\n> b\n> c\n"),
        ("diff -N absent old", "0a1,3\n> a\n> b\n> c\n"),
        ("diff /bin/ls /bin/ps", "Binary files /bin/ls and /bin/ps differ\n"),
    ],
)
def test_differences_are_printed_as_gnu_diff_prints_them(sh, script, output):
    assert sh(script)[:2] == (output, 1)


@pytest.mark.parametrize(
    "script",
    [
        "diff old old",
        "diff -w <(echo 'a b') <(echo ab)",
        "diff -b <(echo 'a  b ') <(echo a b)",
        "diff -B old <(sed G old)",
    ],
)
def test_what_is_equal_or_ignored_is_no_difference(sh, script):
    assert sh(script)[:2] == ("", 0)


@pytest.mark.parametrize(
    "setup", [r"printf '\xff\n' > old; printf '\xfe\n' > new", "cp old new; truncate -s 1G new"]
)
def test_files_that_only_read_alike_still_differ(sh, setup):
    sh(setup)
    assert sh("diff old new")[:2] == ("Binary files old and new differ\n", 1)


def test_directories_are_compared_by_name(sh):
    sh("mkdir -p a/sub b/sub; echo 1 > a/sub/f; echo 2 > b/sub/f; touch a/only")
    assert sh("diff a b")[:2] == ("Only in a: only\nCommon subdirectories: a/sub and b/sub\n", 1)
    assert sh("diff -r a b").output == "Only in a: only\ndiff -r a/sub/f b/sub/f\n1c1\n< 1\n---\n> 2\n"


def test_a_loop_of_links_ends(sh):
    assert sh("mkdir a b; ln -s . a/self; ln -s . b/self; diff -r a b").exit_code == 2


def test_a_unified_diff_can_be_applied(sh):
    assert sh("echo >> new; diff -u old new > fix; patch old < fix > /dev/null; cmp old new")[:2] == ("", 0)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("diff old", "missing operand after 'old'"),
        ("diff old absent", "absent: No such file or directory"),
        ("diff -e old new", "unsupported option '-e'"),
        ("diff -U x old new", "invalid number 'x' for -U"),
        ("sudo -u nobody diff old /etc/shadow", "/etc/shadow: Permission denied"),
    ],
)
def test_trouble_is_exit_code_2(sh, script, message):
    assert sh(script)[:2] == (f"diff: {message}\n", 2)
