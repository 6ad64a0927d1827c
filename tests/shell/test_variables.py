"""`$SECONDS` and umask. Each output is bash's."""

import pytest


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("s=$SECONDS; sleep 2; echo $((SECONDS-s)) '$SECONDS'", "2 $SECONDS\n"),
        ('sleep 9; SECONDS=0; while (( SECONDS < 5 )); do sleep 2; done; echo "${SECONDS}s"', "6s\n"),
        ("(umask 077; echo > a; mkdir b; false); echo $?; touch c; stat -c %a a b c", "1\n600\n700\n644\n"),
        ("umask 027 && echo > a; sed -i p a; stat -c %a a; umask; umask -S", "640\n0027\nu=rwx,g=rx,o=\n"),
        ("umask 077; sed -i s/x/y/ /etc/hosts; stat -c %a /etc/hosts", "644\n"),
    ],
)
def test_outputs(sh, line, output):
    assert sh(line).output == output


def test_only_the_shells_own_umask_outlasts_a_line(sh):
    sh("echo 'umask 077' > s; bash s")
    assert sh("umask").output == "0022\n"
    sh("umask 077")
    assert sh("umask").output == "0077\n"


def test_a_services_files_ignore_the_operators_umask(sh):
    sh("umask 077; rm /run/nginx.pid; systemctl restart nginx")
    assert sh("stat -c %a /run/nginx.pid").output == "644\n"
