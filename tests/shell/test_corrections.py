"""Each output is what bash and the GNU tools print on Debian 12."""

import base64
import gzip

import pytest

from oncall_env.shell.corrections import corrected


@pytest.fixture(autouse=True)
def files(sh):
    sh(r"cd /tmp; printf 'b\na\n' > f")


@pytest.mark.parametrize(
    ("script", "left"),
    [
        ("sort f > f", ""),
        ("true && sudo sort <f >f", ""),
        ('name=f; grep a "$name" | sort > "$name"', ""),
        ('echo "$(sort f)" > f', "a\nb\n"),
        ("sort f > g && cat g > f", "a\nb\n"),
        ("echo f > f", "f\n"),
        ("false && sort f > f", "b\na\n"),
        ("cat > f <<'END'\nsort f > f\nEND", "sort f > f\n"),
    ],
)
def test_a_redirection_empties_its_file_before_the_command_reads_it(host, sh, script, left):
    sh(script)
    assert host.fs.text("/tmp/f") == left


@pytest.mark.parametrize(
    ("script", "output"),
    [
        (r"sed '/b/a one\ntwo' f", "b\none\ntwo\na\n"),
        (r"sudo sed -e '1i\one\ttwo' f", "one\ttwo\nb\na\n"),
        (r"""x=1; sed "2c $x\n2\\n3" f""", "b\n1\n2\n3\n"),
        (r"sed '$a one\\ntwo' f", "b\na\none\\ntwo\n"),
        (r"sed 's/a b/x/; s/a/1\n2/' f", "b\n1\n2\n"),
    ],
)
def test_sed_expands_escapes_in_the_text_that_it_adds(sh, script, output):
    assert sh(script).output == output


def test_bytes_cross_a_pipe_from_our_commands_to_the_interpreters(sh):
    assert gzip.decompress(base64.b64decode(sh("gzip -c f | base64").output)) == b"b\na\n"
    assert sh("gzip -c f | head -c 2 | od -An -tx1").output == " 1f 8b\n"
    assert len(set(sh("gzip -k f; md5sum < f.gz; gzip -c f | md5sum").output.splitlines())) == 1
    assert len(sh("dd if=/dev/urandom bs=30 count=1 status=none | base64").output) == 41


@pytest.mark.parametrize(
    "script",
    [
        "ls > f 2> f",
        "echo 'sort f > f'",
        "tail f | grep a  # sort f > f",
        "echo $((a - b > b))",
        "[[ a < b && c > c ]]",
        "ls | xargs echo `date`",
        "tail f | cmp - <(cat f)",
    ],
)
def test_other_lines_stay_as_they_are(script):
    assert corrected(script) == script
