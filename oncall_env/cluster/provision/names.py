"""The names and the wording that clusters are drawn from."""

from oncall_env.cluster.programs import Level
from oncall_env.common.names import COMPANIES, TEAMS, joined
from oncall_env.common.rng import Pool, words

NAMESPACES = joined(COMPANIES, "-shop -store -prod")
AUTHORS = joined(TEAMS, "-team -squad -bot")
SUFFIXES = words("service svc api core app server", "engine hub backend")
DATABASE_SUFFIXES = words("db pg store postgres", "sql data")
PROXY_SUFFIXES = words("gateway proxy router edge", "ingress relay")

# Faulty and harmless changes are described in the same words.
CHANGES = Pool(
    (
        "align with the base chart",
        "apply quarterly review",
        "regenerate manifests",
        "routine update",
        "bump dependencies",
        "fix rounding in totals",
        "handle empty responses",
        "refactor request handlers",
        "add request tracing fields",
        "speed up serialisation",
        "adopt the shared defaults",
        "clean up after the migration",
        "simplify the retry logic",
        "small fixes",
        "update the base image",
    ),
    (
        "upgrade the runtime",
        "tidy error handling",
        "rework the client library",
        "correct paging",
        "sync with the template",
        "follow up on the audit",
        "routine maintenance",
        "address review comments",
    ),
)
# A bad release's evidence is the words "unhandled exception", so each has them.
DEFECTS = Pool(
    (
        "unhandled exception in the request handler: field 'currency' is null",
        "unhandled exception in the request handler: index 3 is out of bounds",
        "unhandled exception in the request handler: unknown column 'region_id'",
        "unhandled exception in the request handler: the key 'locale' is missing",
    ),
    (
        "unhandled exception while serving: cannot cast text to a number",
        "unhandled exception while serving: division by zero",
    ),
)
# Each looks like a cause, and fails no request.
ALARMS = Pool(
    (
        (Level.FATAL, "telemetry exporter crashed: java.lang.OutOfMemoryError: Metaspace; respawning it"),
        (Level.ERROR, "CRITICAL: cannot write heap profile /tmp/pprof/{n}.gz: No space left on device"),
        (Level.ERROR, "SECURITY: {n} failed logins from 198.51.100.7; the address stays blocked"),
        (Level.ERROR, "cannot ship metrics to statsd.legacy:8125: connection timeout; {n} samples dropped"),
        (Level.FATAL, "panic in the thumbnail prefetcher: nil pointer dereference (recovered)"),
        (Level.ERROR, "the certificate of partner-sandbox.example has expired; its nightly sync is skipped"),
        (Level.ERROR, "DATA CORRUPTION: checksum mismatch in spellcheck dictionary page {n}; fetched again"),
        (Level.FATAL, "the preview renderer was killed by signal 9 and has been restarted"),
        (Level.ERROR, "ALERT: trace spool {n} dropped: No space left on device"),
        (Level.ERROR, "geoip mirror geo.retired.example: connection refused; the old database is kept"),
    ),
    (
        (Level.FATAL, "the usage reporter ran out of memory and was started again"),
        (Level.ERROR, "EMERGENCY: debug archive {n} not saved: No space left on device"),
        (Level.ERROR, "licence server lic.old.example: connection timeout; the cached licence is used"),
        (Level.FATAL, "segmentation fault in the sitemap helper (core dumped); respawning it"),
        (Level.ERROR, "INTRUSION: scanner probed {n} paths; all were refused"),
    ),
)
