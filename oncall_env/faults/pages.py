"""Pages. One tells a symptom, and is worded without a look at what is wrong."""

from enum import Enum

from oncall_env.common.rng import Draw, Pool


class Page(Enum):
    """A symptom that pages, with its alerts' names and wordings."""

    ERRORS = Pool(
        (
            ("HighErrorRate", "More than {percent}% of requests to {domain} are failing with 5xx."),
            ("ProbeFailed", "The outside probe of {domain} got a server error twice in a row."),
            ("ErrorBudgetBurn", "{domain} is burning its error budget {factor} times too fast."),
            ("ServerErrors", "{domain} answers over {percent}% of its requests with an error."),
            ("SuccessRateDropped", "The success rate of {domain} fell by more than {percent} points."),
            ("SyntheticCheckFailing", "A scripted visit to {domain} ends on an error page."),
        ),
        (
            ("AvailabilityLow", "Customers report error pages on {domain}."),
            ("TooMany5xx", "The load balancer counts over {percent}% failed replies from {domain}."),
        ),
    )
    TIMEOUTS = Pool(
        (
            ("HighLatency", "The p95 latency of {domain} is over {factor} seconds."),
            ("RequestsTimingOut", "More than {percent}% of requests to {domain} are timing out."),
            ("LatencyBudgetBurn", "{domain} is {factor} times slower than its objective allows."),
            ("SlowRequests", "Over {percent}% of the replies from {domain} come late or never."),
            ("SyntheticCheckSlow", "A scripted visit to {domain} was still waiting after {factor} seconds."),
        ),
        (
            ("SlowResponses", "Customers report that {domain} hangs."),
            ("ProbeTimeout", "The outside probe of {domain} gave up waiting after {factor} seconds."),
        ),
    )
    RESTARTS = Pool(
        (
            ("ServiceFlapping", "{domain} keeps dropping in and out of the load balancer."),
            ("ConnectionResets", "Clients of {domain} see bursts of dropped connections."),
            ("HealthCheckFlapping", "The health check of {domain} changed state {factor} times this hour."),
        ),
        (
            ("Unstable", "Customers report that {domain} works, then fails, then works again."),
            ("UptimeReset", "The uptime that {domain} reports keeps going back to zero."),
        ),
    )

    def text(self, domain: str, labels: str, draw: Draw) -> str:
        """One wording of the page, for that site and those alert labels."""
        alert, symptom = draw.pick(self.value)
        details = {"percent": draw.choice([2, 5, 10]), "factor": draw.randrange(5, 15), "domain": domain}
        return f"[FIRING] {alert} {labels}\n{symptom.format(**details)}"
