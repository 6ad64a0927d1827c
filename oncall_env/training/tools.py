"""An episode as tools, for the `environment_factory` of TRL's GRPOTrainer."""

from pydantic import ValidationError

from oncall_env.agents.chat import NO_ACTION
from oncall_env.agents.prompt import describe_page, describe_result
from oncall_env.common.protocol import ACTIONS, Setup, Verdict
from oncall_env.evaluation.transports import IN_WORKERS, Playable

_OVER = "The episode is over. Call no more tools."


class OncallTools:
    """TRL makes a tool of every public method but `reset` and `get_reward`, from its docstring."""

    def __init__(self, url: str | None = None) -> None:
        self._transport = IN_WORKERS
        if url:
            from oncall_env.evaluation.remote_episodes import remote_transport

            self._transport = remote_transport(url)
        self._episode: Playable | None = None

    def reset(self, **row: object) -> str:
        """A row needs a seed, or the members of its group would play different incidents."""
        setup = Setup.model_validate(
            {key: row[key] for key in Setup.model_fields if row.get(key) is not None}
        )
        if setup.seed is None:
            raise ValueError("The dataset needs a column `seed`. It may have task_id, split and difficulty.")
        if self._episode:
            self._episode.close()
        self._episode = self._transport.start(setup)
        return describe_page(self._episode.observation)

    def get_reward(self) -> float:
        """An episode that the model left unfinished runs out of steps."""
        episode = self._playing()
        while not episode.observation.done:
            episode.step(NO_ACTION)
        return episode.observation.total_reward

    def run_command(self, command: str) -> str:
        """Run a shell command. The directory and variables persist.

        Args:
            command: The command line.
        """
        return self._act("run_command", command=command)

    def read_log(self, service_name: str, num_lines: int = 20) -> str:
        """Read a service's latest log lines.

        Args:
            service_name: One of the services that the page lists.
            num_lines: How many lines.
        """
        return self._act("read_log", service_name=service_name, num_lines=num_lines)

    def search_logs(self, keyword: str) -> str:
        """Search the logs of all services.

        Args:
            keyword: The text to find, in any case.
        """
        return self._act("search_logs", keyword=keyword)

    def diagnose(self, root_cause_service: str, error_type: str, explanation: str = "") -> str:
        """Name the cause, once.

        Args:
            root_cause_service: What is at fault, or none.
            error_type: One of the types that the page lists.
            explanation: Why you think so.
        """
        return self._act(
            "diagnose", root_cause_service=root_cause_service, error_type=error_type, explanation=explanation
        )

    def suggest_fix(self, fix_action: str) -> str:
        """Propose a repair, where there is no shell. This ends the episode.

        Args:
            fix_action: The repair, in words.
        """
        return self._act("suggest_fix", fix_action=fix_action)

    def finish(self, verdict: Verdict, summary: str = "") -> str:
        """End the episode.

        Args:
            verdict: How it ended.
            summary: What was wrong, and what you did.
        """
        return self._act("finish", verdict=verdict, summary=summary)

    def _playing(self) -> Playable:
        if self._episode is None:
            raise RuntimeError("Call reset first.")
        return self._episode

    def _act(self, action_type: str, **fields: object) -> str:
        episode = self._playing()
        if episode.observation.done:
            return _OVER
        try:
            action = ACTIONS.validate_python({"action_type": action_type, **fields})
        except ValidationError as error:
            return "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
        seen = episode.step(action)
        # The last output explains the grade, and the model must not see that.
        return _OVER if seen.done else describe_result(seen.output, seen.exit_code, seen.steps_left)
