import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncall_env.agents.replies import parse_call, parse_reply
from oncall_env.agents.verbs import NoAction, read_action, write_action
from oncall_env.common.protocol import Action, Diagnose, Finish, ReadLog, RunCommand, SearchLogs, SuggestFix


@pytest.mark.parametrize(
    "reply",
    [
        "df -h",
        "  df -h\r\n",
        "$ df -h",
        "`df -h`",
        "```df -h```",
        "```bash df -h```",
        "```\ndf -h\n```",
        "```bash\ndf -h",
        "````bash\ndf -h\n````",
        "~~~bash\ndf -h\n~~~",
        "```bash title=disk\ndf -h\n```",
        "```bash\ndf -h\n```\n<reasoning>reboot</reasoning>",
        "<think>a <analysis>b</analysis>\nreboot\n</think>df -h",
        "<think>I use <think> tags</think>df -h",
        "reboot would hide the cause, so I look first\n\ndf -h",
        "```\nreboot required\n```\n<function=run_command><parameter=command>df -h</parameter></function>",
        '{"name": "run_in_terminal", "arguments": {"input": "df -h"}}',
        "```Shell\r\n$ df -h\r\n```",
        "```bash\n# is the disk full?\ndf -h\n```",
        "```console\nroot@web-1:~# df -h\nFilesystem Size Used\n/dev/vda1 40G 40G\n```",
        "The disk may be full.\n\n```sh\ndf -h\n```\nThen:\n```sh\nrm -rf /var/log\n```",
        "The log says:\n```\nwrite failed: no space\n```\nSo:\n```bash\ndf -h\n```",
        "1. Look at the disk:\n   ```bash\n   df -h\n   ```",
        "```bash\ndf -h\nfinish fixed all done\n```",
        "<think>maybe ```bash\nreboot\n```?</think>\ndf -h",
        "perhaps reboot\n</think>\n\ndf -h",
        "Let me look at the disk.\ndf -h\nThis shows the free space.",
        "Let me look at the disk.\n\n`df -h`",
        "Diagnose the disk first.\n\ndf -h",
        "First I will run `df -h` to see whether `/var` is full.",
        "Thought: the disk.\nAction: df -h",
        "**Command:** `df -h`",
        "<command>df -h</command>",
        '{"command": "df -h"}',
        '{"thought": "the disk?", "command": "df -h"}',
        '{"action": {"action_type": "run_command", "command": "df -h"}}',
        '{"action": "run_command", "command": "df -h"}',
        '{"tool": "run_command", "arguments": "df -h"}',
        'Here it is:\n{\n  "command": "df -h"\n}\nI hope that helps.',
        '```json\n{"command": "df -h"}\n```',
        '<tool_call>\n{"name": "bash", "arguments": {"command": "df -h"}}\n</tool_call>',
        '{"name": "bash", "arguments": "{\\"command\\": \\"df -h\\"}"}',
        '{"type": "function", "function": {"name": "bash", "parameters": {"cmd": "df -h"}}}',
        "<tool_call>\n<function=bash>\n<parameter=command>\ndf -h\n</parameter>\n</function>\n</tool_call>",
        'First the disk. <function=run_command>{"command": "df -h"}</function>',
        '<invoke name="bash"><parameter name="command">df -h</parameter></invoke>',
        "<tool_call>bash\n<arg_key>command</arg_key>\n<arg_value>df -h</arg_value></tool_call>",
        '[TOOL_CALLS]bash[ARGS]{"command": "df -h"}',
        '[TOOL_CALLS] [{"name": "bash", "arguments": {"command": "df -h"}}]',
        "[THINK]```bash\nreboot\n```[/THINK]df -h",
        "<Thought>\nreboot\n</Thought>\ndf -h",
        "<|channel|>analysis<|message|>reboot<|end|><|channel|>final<|message|>df -h<|return|>",
        "analysisWe could\nreboot.assistantfinaldf -h",
        "<|channel|>analysis<|message|>reboot<|end|><|start|>assistant<|channel|>commentary "
        'to=functions.bash <|constrain|>json<|message|>{"command": "df -h"}<|call|>',
    ],
)
def test_a_command_is_found_however_it_is_dressed(reply):
    assert parse_reply(reply) == RunCommand(command="df -h")


@pytest.mark.parametrize("dress", ["{}", "```bash\n{}\n```", "I will do this:\n{}\n\nThat should do."])
@pytest.mark.parametrize(
    "command",
    [
        "cat > /etc/app.conf <<'EOF'\nPort 80\n\n$ kept\nfinish fixed\nEOF\nsystemctl restart app",
        "for unit in a b; do\n  systemctl start $unit\ndone",
        "journalctl -u app \\\n  -n 5",
        "LANG=C ls",
        "/usr/bin/df",
        "{ df; free; } | head",
        "[ -f /etc/app.conf ] && echo yes",
        "echo `date` '{\"command\": 1}'",
        "finish-setup --now",
        "grep '</analysis>' f",
        "echo the disk is full so I cleared it >> notes",
    ],
)
def test_shell_is_passed_on_untouched(command, dress):
    assert parse_reply(dress.format(command)) == RunCommand(command=command)


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        (
            "finish fixed freed /var and restarted db",
            Finish(verdict="fixed", summary="freed /var and restarted db"),
        ),
        ("finish fixed <analysis>full</analysis> done", Finish(verdict="fixed", summary="done")),
        ('finish fixed "freed /var"', Finish(verdict="fixed", summary="freed /var")),
        ("finish fixed - freed /var", Finish(verdict="fixed", summary="freed /var")),
        (
            "finish fixed\nI ran:\n```bash\nls\n```",
            Finish(verdict="fixed", summary="I ran:\n```bash\nls\n```"),
        ),
        ("All is well.\n\nFINISH: False alarm.", Finish(verdict="false_alarm")),
        ("**Finish escalate**", Finish(verdict="escalate")),
        ("```bash\nfinish false-alarm all good\n```", Finish(verdict="false_alarm", summary="all good")),
        ('{"name": "finish", "arguments": {"verdict": "fixed"}}', Finish(verdict="fixed")),
        ("diagnose none", Diagnose(root_cause_service="none", error_type="none")),
        (
            "diagnose db.service out_of_disk: /var is full\nfinish fixed",
            Diagnose(root_cause_service="db.service", error_type="out_of_disk", explanation="/var is full"),
        ),
        (
            "<function=read_log><parameter=service_name>db</parameter><parameter=num_lines>5</parameter>",
            ReadLog(service_name="db", num_lines=5),
        ),
        ("```bash\ngrep '<function=a>' f\n```", RunCommand(command="grep '<function=a>' f")),
        ("```bash\ngrep '<think>' f\n```", RunCommand(command="grep '<think>' f")),
        ("read_log billing-api", ReadLog(service_name="billing-api")),
        ("$ read_log 'db' -n 50", ReadLog(service_name="db", num_lines=50)),
        ('search_logs "no space left"', SearchLogs(keyword="no space left")),
    ],
)
def test_the_other_actions_are_read_from_words(reply, action):
    assert parse_reply(reply) == action


@pytest.mark.parametrize(
    ("reply", "hint"),
    [
        ("", "no action"),
        ("I'm sorry, but I cannot access your server.", "no action"),
        ("I should not run `rm -rf /var`.", "no action"),
        ("We could run `reboot` or try `halt`.", "no action"),
        ("<think>so far:\nreboot", "no action"),
        ("<think>one</think><think>and another:\nreboot", "no action"),
        ("<|channel|>analysis<|message|>\nreboot<|end|>", "no action"),
        ("[THINK]<function=bash><parameter=command>reboot</parameter></function>", "no action"),
        ("```bash\n```", "no action"),
        ('{"name": "think", "arguments": {"input": "reboot"}}', "Not an action"),
        ('{"name": "web_search", "arguments": "reboot linux"}', "Not an action"),
        ("finish", "finish fixed|false_alarm|escalate"),
        ("finish done it works", "finish fixed|false_alarm|escalate"),
        ("finish fixed|false_alarm|escalate SUMMARY", "Usage"),
        ("diagnose db", "diagnose SERVICE ERROR_TYPE"),
        ("read_log db lots", "read_log SERVICE"),
        ('{"command": "df', "Not valid JSON"),
        ('{"action_type": "finish", "verdict": "done"}', "verdict"),
    ],
)
def test_a_reply_without_an_action_gets_a_hint(reply, hint):
    with pytest.raises(NoAction) as refusal:
        parse_reply(reply)
    assert hint in str(refusal.value)


@pytest.mark.parametrize(
    "action",
    [
        RunCommand(command="df -h | tail -n 1"),
        ReadLog(service_name="db", num_lines=5),
        SearchLogs(keyword="no space"),
        Diagnose(root_cause_service="db", error_type="none", explanation="it's well"),
        SuggestFix(fix_action="roll back"),
        Finish(verdict="false_alarm", summary="/var has room"),
    ],
)
def test_an_action_written_as_text_reads_back_the_same(action):
    assert read_action(write_action(action)) == action


def test_a_call_counts_after_a_quoted_log_and_not_inside_one():
    call = '<tool_call>{"name": "bash", "arguments": {"command": "df -h"}}</tool_call>'
    assert parse_call(f"```\nno space\n```\n{call}") == RunCommand(command="df -h")
    with pytest.raises(NoAction):
        parse_call(f"```\n{call}\n```")


PIECES = [
    "```",
    "bash",
    "\n",
    " ",
    "$ ",
    "`",
    '{"',
    '"tool"',
    '":',
    "}",
    "[",
    "<<E",
    "\\",
    "<think>",
    "\ud800",
]
PIECES += ["<function=a>", "[TOOL_CALLS][", "<parameter=cmd>", '"name"', '"a"']
PIECES += ["finish", "fixed", "diagnose", "read_log", "search_logs", "none", "A", "x", "1", "#", "<action>"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_reply_gives_an_action_or_a_hint(reply):
    try:
        outcome = parse_reply(reply)
    except NoAction as hint:
        outcome = hint
    assert isinstance(outcome, Action | NoAction)


@pytest.mark.parametrize(
    ("reply", "fields"),
    [
        (
            "diagnose db out of memory it was killed",
            {"error_type": "out of memory", "explanation": "it was killed"},
        ),
        ("diagnose db oom-killed", {"error_type": "oom-killed"}),
        ("diagnose db Connection Timeout", {"error_type": "Connection Timeout"}),
        ('read_log(service_name="db", num_lines=5)', {"service_name": "db", "num_lines": 5}),
        ('search_logs("pool size")', {"keyword": "pool size"}),
        ('diagnose("db", "overload")', {"root_cause_service": "db", "error_type": "overload"}),
    ],
)
def test_types_of_several_words_and_calls_are_read(reply, fields):
    assert parse_reply(reply).model_dump(include=set(fields)) == fields
