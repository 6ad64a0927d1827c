"""Each output is that of GNU bc or numfmt."""

import pytest


@pytest.mark.parametrize(
    ("options", "program", "output"),
    [
        ("", "scale=2; 1/3; 5*2; 100*37/1250; -7/2", ".33 10 2.96 -3.50"),
        ("", "0.5+0.25; 1.5*1.5; 7%4; 10/3; 1-1.0", ".75 2.2 3 3 0"),
        ("-l", "1.5 > 1.2; 3.5*2; (1-0.999)*43200; 1 < 2 && 2 == 3", "1 7.0 43.200 0"),
        (
            "-l",
            "10/4; l(2); e(1); sqrt(2)",
            "2.50000000000000000000 .69314718055994530941 2.71828182845904523536 1.41421356237309504880",
        ),
        ("", "2^70; -2^2; 2^3^2; scale=3; 2^-2", "1180591620717411303424 4 512 .250"),
        ("", "obase=16; 255; obase=10; ibase=16; 1F90", "FF 8080"),
        ("", "x=3; x*=2; x; last+1; quit; 9", "6 7"),
        ("", "1 +", "(standard_in) 1: syntax error"),
        ("", "while (1) {}", "bc: unsupported statement 'while'"),
        ("", "9^9^9", "bc: unsupported: a number that is too long, or not real"),
    ],
)
def test_bc(sh, options, program, output):
    assert sh(f"echo '{program}' | bc {options}").output.split() == output.split()


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("numfmt --to=si 999 1500 999999 12345678", "999\n1.5K\n1.0M\n13M\n"),
        ("numfmt --to=iec-i --suffix=B --format=%.1f 1536", "1.5KiB\n"),
        ("numfmt --to=iec --format=%8.2f --round=down 1999", "   1.95K\n"),
        ("numfmt --from=auto 1K 1Ki 1.5M", "1000\n1024\n1500000\n"),
        ("numfmt --from-unit=1024 --to=iec 2048; numfmt --to-unit=1048576 5000000", "2.0M\n5\n"),
        (
            r"printf 'PID    RSS\n  1  20480 x\n' | numfmt --header --field=2 --to=iec",
            "PID    RSS\n  1    20K x\n",
        ),
        ("echo a:2048:x | numfmt -d: --field=2- --to=iec --invalid=ignore", "a:2.0K:x\n"),
        ("numfmt x 1; echo $?", "numfmt: invalid number: 'x'\n2\n"),
    ],
)
def test_numfmt(sh, script, output):
    assert sh(script).output == output
