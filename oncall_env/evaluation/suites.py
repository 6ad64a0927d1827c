"""Fixed lists of `test` episodes, so that published figures can be compared. A list never changes."""

from oncall_env.common.protocol import Setup

_FAULTS = """
misnamed_config port_conflict missing_packages disk_full memory_hog cascade leak_loop dependency_order
wrong_secret broken_logrotate config_syntax cron_hog dangling_release deleted_open_file descriptor_leak
descriptor_limit drop_in_override firewall_rule inodes_exhausted lapsed_certificate loopback_only
masked_unit never_reloaded partner_outage stale_hosts_entry stale_pid_file start_limit stopped_process
stuck_wal time_sync_off too_many_workers unit_memory_limit unmounted_volume wrong_owner wrong_resolver
wrong_upstream bad_release clock_skew cpu_throttling crash_loop dns_failure full_volume memory_limit
packet_loss expired_certificate lock_pileup quiet_dependency retry_storm slow_leak cpu_and_certificate
crash_and_volume memory_and_clock packets_and_stall release_and_dns aws_s3_2017 azure_dns_2019
cloudflare_2019 datadog_2023 discord_reconnect facebook_2021 fastly_2021 github_2018 knight_2012 slack_2022
easy medium hard
"""
_FALSE_ALARMS = {"false_alarm": 18, "cluster_false_alarm": 15, "triage_false_alarm": 3}  # and their seeds


def _seeds(task_id: str, count: int, difficulty: int = 2) -> list[Setup]:
    return [Setup(task_id=task_id, seed=seed, split="test", difficulty=difficulty) for seed in range(count)]


def _standard() -> list[Setup]:
    counts = dict.fromkeys(_FAULTS.split(), 3) | _FALSE_ALARMS
    combinations = _seeds("host", 13, difficulty=3)
    return [*(setup for task_id, count in counts.items() for setup in _seeds(task_id, count)), *combinations]


def _deep() -> list[Setup]:
    return _seeds("deep_host", 100)


SUITES = {"standard": _standard, "deep": _deep}
