"""find: walking the tree. The expression is in find_expression.py."""

from oncall_env.commands.files.details import below
from oncall_env.commands.files.find_expression import Expression
from oncall_env.commands.files.find_tests import Visit
from oncall_env.commands.options import curly
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType, Inode


@command("find", None, as_caller=True)
def find(run: Invocation) -> None:
    words = list(run.call.argv)
    links = words.pop(0) if words and words[0] in ("-H", "-L", "-P") else "-P"
    starts = []
    while words and words[0] not in ("(", "!") and not words[0].startswith("-"):
        starts.append(words.pop(0))
    expression = Expression(run, words)
    expression.follow |= links == "-L"
    for start in starts or ["."]:
        with run.attempt(f"{curly(start)}"):
            node = run.host.fs.stat(run.path(start), follow=False)
            if expression.follow or links == "-H":
                node = run.host.fs.find(run.path(start)) or node
            _visit(run, expression, Visit(start, node, start, 0), (node,))
    expression.finish()


def _visit(run: Invocation, expression: Expression, visit: Visit, lineage: tuple[Inode, ...]) -> None:
    if expression.quit:
        return
    wanted = visit.depth >= expression.min_depth
    expression.pruned = False
    if wanted and not expression.depth_first:
        expression.apply(visit)
    crosses = expression.one_volume and visit.node.volume != lineage[0].volume
    deep = visit.depth >= expression.max_depth
    if visit.node.kind is FileType.DIRECTORY and not (expression.pruned or crosses or deep):
        with run.attempt(f"{curly(visit.path)}"):
            for name, node in run.host.fs.listdir(run.path(visit.path)):
                path = below(visit.path, name)
                if expression.follow and node.kind is FileType.SYMLINK:
                    node = run.host.fs.find(run.path(path)) or node
                    if any(node is ancestor or node == ancestor for ancestor in lineage):
                        run.fail(f"File system loop detected; '{path}' is part of a file system loop.")
                        continue
                _visit(run, expression, Visit(path, node, visit.start, visit.depth + 1), (*lineage, node))
    if wanted and expression.depth_first and not expression.quit:
        expression.apply(visit)
