"""What the Argo CD server looks up, and the errors that it answers with."""

from oncall_env.cluster.objects import Application, Sync
from oncall_env.cluster.state import ClusterState

BRANCH = "main"
NAMESPACE = "argocd"
DESTINATION = "https://kubernetes.default.svc"
_SHORTEST_COMMIT = 4


class Fatal(Exception):
    """The client logs the message, and exits."""


def address(state: ClusterState) -> str:
    return f"argocd.{state.plan.company}.internal"


def repository(state: ClusterState) -> str:
    return f"https://git.{state.plan.company}.example/deploy.git"


def application(state: ClusterState, name: str) -> Application:
    if not (found := state.applications.get(name.removeprefix(f"{NAMESPACE}/"))):
        raise Fatal(f'rpc error: code = NotFound desc = applications.argoproj.io "{name}" not found')
    return found


def commit(app: Application, revision: str) -> Sync:
    """Git's head, unless another revision is named."""
    if revision in ("", "HEAD", BRANCH):
        return app.head
    for entry in (app.head, *reversed(app.history)):
        if len(revision) >= _SHORTEST_COMMIT and entry.commit.startswith(revision):
            return entry
    raise Fatal(f"rpc error: code = Unknown desc = Unable to resolve '{revision}' to a commit SHA")


def deployment(app: Application, number: int | None) -> Sync:
    """An entry of the history: with no number, the one before the latest."""
    if number is None:
        if len(app.history) < 2:
            raise Fatal(f"Application '{app.name}' should have at least two successful deployments")
        return app.history[-2]
    for entry in app.history:
        if entry.id == number:
            return entry
    raise Fatal(f"Application '{app.name}' does not have deployment id '{number}' in history")
