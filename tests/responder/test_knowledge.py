import pytest
import yaml

from oncall_env.causes import Cause
from oncall_env.responder import CannotTriage
from oncall_env.responder.knowledge.embedding import Embedder
from oncall_env.responder.knowledge.index import HYBRID, Index, fuse
from oncall_env.responder.knowledge.library import Library
from oncall_env.responder.knowledge.precedents import FROM_TRAINING, signature
from oncall_env.responder.knowledge.runbooks import SHIPPED, read_runbooks
from oncall_env.responder.knowledge.web import search_the_web
from oncall_env.responder.simulated.seed_precedents import lessons
from oncall_env.responder.triage import gate

RUNBOOK = """\
# Checkout's heap

## Symptoms
OutOfMemoryError in the log.

## Double the heap of {service}
```console
$ heapctl grow \\
    {service}
grown
```
```bash systemd
$ systemctl restart {service}
```
```yaml
not: a command
```
"""


def test_fusion_weighs_ranks():
    assert fuse({"dense": ["a", "b"], "sparse": ["b", "a"]}, HYBRID) == ["a", "b"]
    assert fuse({"dense": ["a", "b"], "sparse": ["b"]}, HYBRID) == ["b", "a"]


def test_an_index_keeps_statuses_apart_and_embeds_nothing_twice(library, tmp_path):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return library.embed(texts)

    embed.name = "counting"
    texts = [f"the gateway answered with status {status}" for status in (500, 502, 503, 504)]
    Index(tmp_path, embed).hold([*texts, "stale"])
    reopened = Index(tmp_path, embed)
    reopened.hold(texts)
    assert sorted(embedded) == ["stale", *texts]
    for text in texts:
        query = signature(f"[exec-3] a.b.Proxy : upstream returned {text[-3:]} after 1200 ms")
        assert reopened.search(query, 1)[0].text == text
    assert {hit.text for hit in reopened.search("stale", 9)} == set(texts)


def test_libraries_that_are_open_at_once_share_no_files(library, tmp_path):
    both = [Library(tmp_path, library.embed, library.shipped[n : n + 1], []) for n in (0, 1)]
    assert [each.precedents_like("x")[0][0] for each in both] == library.shipped[:2]
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["0", "1"]


def test_every_cause_has_a_runbook_that_the_gate_would_pass():
    remedies = read_runbooks(SHIPPED)
    assert {remedy.cause for remedy in remedies} == set(Cause)
    for remedy in remedies:
        for platform in ("kubernetes", "systemd"):
            assert remedy.commands(platform)
            assert not any(map(gate.is_destructive, remedy.commands(platform))), remedy.action


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("oom.md", RUNBOOK),
        ("team/Heap.MD", "\ufeff---\r\nCause: Out of memory\r\n---\r\n" + RUNBOOK.replace("\n", "\r\n")),
    ],
)
def test_a_users_runbook_is_read(tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(text.encode())
    [remedy] = read_runbooks(tmp_path)
    assert (remedy.cause, remedy.action) == (Cause.OUT_OF_MEMORY, "Double the heap of {service}")
    assert remedy.commands("kubernetes") == ["heapctl grow {service}"]
    assert remedy.commands("systemd") == ["heapctl grow {service}", "systemctl restart {service}"]
    assert "OutOfMemoryError" in remedy.text


def test_a_sample_of_a_log_is_no_command_and_a_here_document_is_one(tmp_path):
    script = "kubectl apply -f - <<EOF\nkind: Pod\nEOF"
    (tmp_path / "a.md").write_text(f"```\njava.lang.Error: x\n```\n```\nfree -m\n```\n```sh\n{script}\n```")
    assert read_runbooks(tmp_path)[0].commands("systemd") == ["free -m", script]


def test_a_users_runbook_comes_first_where_it_is_on_topic(library, tmp_path):
    (tmp_path / "heap.md").write_text(RUNBOOK)
    shipped = [
        remedy for remedy in read_runbooks(SHIPPED) if remedy.cause in ("out_of_memory", "dns_failure")
    ]
    own = Library(tmp_path / "index", library.embed, [], [*shipped, *read_runbooks(tmp_path)])
    assert [r.runbook for r in own.remedies_for(Cause.OUT_OF_MEMORY, "OutOfMemoryError: heap")] == [
        "heap.md",
        "out_of_memory.md",
    ]
    assert [r.runbook for r in own.remedies_for(Cause.DNS_FAILURE, "no such host")] == ["dns_failure.md"]


def test_runbooks_that_cannot_be_used_are_refused(tmp_path):
    with pytest.raises(CannotTriage, match="holds no runbook"):
        read_runbooks(tmp_path)
    (tmp_path / "a.md").write_text("---\ncause: gremlins\n---\n# A\n")
    with pytest.raises(CannotTriage, match=r"a\.md names the cause 'gremlins'"):
        read_runbooks(tmp_path)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(CannotTriage, match="ONCALL_EMBEDDING_MODEL"):
        Embedder(str(tmp_path))


def test_the_shipped_incidents_are_those_of_the_training_split():
    shipped, fresh = yaml.safe_load(FROM_TRAINING.read_text()), lessons(4)
    assert fresh
    assert all(set(lines) <= set(shipped[cause]) for cause, lines in fresh.items())


def test_the_web_gives_addresses_and_nothing_else(monkeypatch):
    from ddgs.ddgs import DDGS
    from ddgs.exceptions import DDGSException

    def text(self, query, max_results):
        if query == "fails":
            raise DDGSException
        return [{"href": "https://example.org/a", "body": "run this"}, {"href": "javascript:x"}]

    monkeypatch.setattr(DDGS, "text", text)
    assert (search_the_web("heap"), search_the_web("fails")) == (["https://example.org/a"], [])
