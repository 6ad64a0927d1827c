import json
from urllib.parse import urlencode

import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.monitoring import prometheus
from oncall_env.cluster.monitoring.web import Ask
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.units import MINUTE


@pytest.fixture
def cluster(shop):
    return shop.cluster


@pytest.fixture
def outage(shop):
    """Payments has had no pods for five minutes. This is when it began."""
    began = shop.cluster.now + 1
    shop.cluster.advance(1)
    operations.scale(shop.cluster, shop[ShopRole.PAYMENTS], 0)
    shop.cluster.advance(5 * MINUTE)
    return began


@pytest.fixture
def get(cluster):
    """Asks a tool, and returns the status and the parsed body."""

    def ask(tool, path, form=None):
        answer = tool.answer(cluster, Ask("GET", f"{path}?{urlencode(form or {}, doseq=True)}"))
        is_json = answer.content_type == "application/json"
        return answer.status, json.loads(answer.body) if is_json else answer.body

    return ask


@pytest.fixture
def query(get):
    """The values of an instant query, each under the values of its labels."""

    def values(text, **form):
        status, body = get(prometheus, "/api/v1/query", {"query": text, **form})
        assert status == 200, body
        rows = body["data"]["result"]
        if body["data"]["resultType"] == "scalar":
            return float(rows[1])
        return {" ".join(row["metric"].values()): float(row["value"][1]) for row in rows}

    return values
