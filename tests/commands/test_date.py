"""Each output is GNU date's."""

import pytest


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("TZ=Europe/Berlin date -d @1720000000 '+%F %T %Z %:z'", "2024-07-03 11:46:40 CEST +02:00"),
        ("TZ=America/New_York date -d @1710053999 +%T%Z", "01:59:59EST"),
        ("TZ=America/New_York date -d @1710054000 +%T%Z", "03:00:00EDT"),
        ("TZ=Europe/London date -d @1729990799 +%T%Z", "01:59:59BST"),
        ("TZ=Europe/London date -d @1729990800 +%T%Z", "01:00:00GMT"),
        ("TZ=Asia/Kolkata date -d @0 -Iminutes", "1970-01-01T05:30+05:30"),
        ("TZ=UTC+3 date -d @0 +%H", "21"),
        ("TZ=Asia/Tokyo date -d '2024-03-01 10:00' +%s", "1709254800"),
        ("TZ=Asia/Tokyo date -d '2024-03-01T10:00Z' +%R", "19:00"),
        ("TZ=Asia/Tokyo date -ud @0 +%R", "00:00"),
        ("""date -d 'TZ="America/New_York" 2024-07-01 10:00' +%R""", "14:00"),
        ("date -d '2024-03-01 10:15 PST' +%R", "18:15"),
        ("date -d 2024-03-01T10:15:00.123Z +%s%3N", "1709288100123"),
        ("date -d '20240301 1015' '+%F %R %q'", "2024-03-01 10:15 1"),
        ("date -d '2024-03-01 12:00 2 days 3 hours ago' '+%F %R'", "2024-03-03 09:00"),
        ("date -d '2024-03-01 10:15:00 -5 min' +%R", "15:16"),  # after a time, -5 is a zone
        (r"printf '@0\n@86400\n' | date -f - +%d", "01\n02"),
    ],
)
def test_date_reads_and_writes_times(sh, script, output):
    assert sh(script).output == f"{output}\n"


def test_a_zone_that_is_not_known_is_refused(sh):
    assert sh("TZ=Africa/Cairo date")[:2] == ("date: unsupported time zone 'Africa/Cairo'\n", 1)
