"""The buttons and fields that send an action, for those who would rather not type it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gradio as gr

from oncall_env.agents.expert import kind_of
from oncall_env.causes import Cause
from oncall_env.common.protocol import (
    Action,
    Diagnose,
    Finish,
    Observation,
    ReadLog,
    SearchLogs,
    SuggestFix,
    Verdict,
)
from oncall_env.server.web.widgets import Declined

_VERDICTS: dict[Verdict, str] = {"fixed": "It is fixed", "false_alarm": "False alarm", "escalate": "Escalate"}


class Form(NamedTuple):
    trigger: Any
    action: Callable[..., Action]  # made from the values of the fields
    fields: list[Any]


def _read(service: str | None, lines: int) -> Action:
    return ReadLog(service_name=service or "", num_lines=lines)


def _diagnose(culprit: str | None, cause: str | None) -> Action:
    if not (culprit and cause):
        raise Declined("Choose what is at fault, and the error type.")
    return Diagnose(root_cause_service=culprit, error_type=cause)


def _finish(verdict: Verdict, summary: str | None) -> Action:
    return Finish(verdict=verdict, summary=summary or "")


class Forms:
    def __init__(self) -> None:
        with gr.Column() as self.panel:
            with gr.Column(visible=False) as self._browser, gr.Group():
                with gr.Row():
                    self._service = gr.Dropdown(label="Log of", scale=2, min_width=150)
                    lines = gr.Dropdown([20, 40, 100], value=40, label="Lines", min_width=80)
                read = gr.Button("Read log", size="md")
                self._keyword = gr.Textbox(label="Search all logs", max_lines=1, submit_btn="Search")
            with gr.Group():
                with gr.Row():
                    self._culprit = gr.Dropdown(
                        label="At fault (pick or type)", allow_custom_value=True, min_width=140
                    )
                    self._cause = gr.Dropdown(list(map(str, Cause)), label="Error type", min_width=140)
                diagnose = gr.Button("Diagnose", size="md")
            with gr.Column(visible=False) as self._remedy:
                self._fix = gr.Textbox(label="Your fix, in words", max_lines=1, submit_btn="Suggest")
            with gr.Column() as self._verdict, gr.Group():
                self._summary = gr.Textbox(label="Summary, and then your verdict", max_lines=3)
                with gr.Row():
                    ends = {
                        each: gr.Button(text, size="md", min_width=90) for each, text in _VERDICTS.items()
                    }
        self.parts: list[Any] = [self._browser, self._remedy, self._verdict, self._service, self._culprit]
        self.parts += [self._cause, self._keyword, self._fix, self._summary]
        self.all = [
            Form(read.click, _read, [self._service, lines]),
            Form(self._keyword.submit, lambda text: SearchLogs(keyword=text or ""), [self._keyword]),
            Form(diagnose.click, _diagnose, [self._culprit, self._cause]),
            Form(self._fix.submit, lambda text: SuggestFix(fix_action=text or ""), [self._fix]),
            *(Form(button.click, partial(_finish, each), [self._summary]) for each, button in ends.items()),
        ]

    def cleared_for(self, first: Observation) -> dict[Any, Any]:
        services, is_triage = first.available_services, kind_of(first) == "triage"
        paged = next((name for name in services if f"service={name}" in first.task_description.split()), None)
        return {
            **{part: gr.update(visible=is_triage) for part in (self._browser, self._remedy)},
            self._verdict: gr.update(visible=not is_triage),
            self._service: gr.update(choices=services, value=paged),
            self._culprit: gr.update(choices=[*services, "none"], value=None),
            self._cause: None,
            **dict.fromkeys((self._keyword, self._fix, self._summary), ""),
        }
