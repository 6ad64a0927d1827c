import pytest

from oncall_env.commands.cluster.kubectl.errors import KubectlError
from oncall_env.commands.cluster.kubectl.output.jsonpath import JsonPathTemplate

DOCUMENT = {
    "items": [
        {"name": "a", "restarts": 0, "labels": {"k8s.io/zone": "east", "app": "web"}},
        {"name": "b", "restarts": 3, "ready": False},
        {"name": "c", "restarts": 12, "ports": [80, 443]},
    ]
}


def render(template):
    return "".join(piece for piece, _ in JsonPathTemplate(template).render(DOCUMENT))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{.items[*].name}", "a b c"),
        ("{.items[-1].name}", "c"),
        ("{.items[0:2].name}", "a b"),
        ("{.items[0,2].name}", "a c"),
        ("{..name}", "a b c"),
        ("{.items[*]['name','restarts']}", "a b c 0 3 12"),
        ("{.items[?(@.restarts>2)].name}", "b c"),
        ('{.items[?(@.name=="b")].ready}', "false"),
        ("{.items[?(@.ports)].ports}", "[80,443]"),
        ("{.items[0].labels}", '{"app":"web","k8s.io/zone":"east"}'),
        (r"{.items[0].labels.k8s\.io/zone}", "east"),
        (r'{range .items[*]}{.name}={.restarts}{"\n"}{end}', "a=0\nb=3\nc=12\n"),
        ("{.items[*].missing}", ""),
    ],
)
def test_a_template_selects(template, expected):
    assert render(template) == expected


@pytest.mark.parametrize(
    ("template", "why"),
    [
        ("{.items", "unclosed action"),
        ("{end}", "nothing to end"),
        ("{.items[3]}", "array index out of bounds: index 3, length 3"),
        ("{.items[x]}", "invalid array index"),
        ('{.items[?(@.name=~"a")]}', "unrecognized"),
        ('{.items[?(@.restarts=="3")]}', "incompatible types"),
    ],
)
def test_a_wrong_template_says_why(template, why):
    with pytest.raises(KubectlError, match=why):
        render(template)
