"""What Claude Code, Codex and Cursor send to a hook, and what each takes for an answer."""

from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from owed.errors import OwedError
from owed.state.files import spare_folder
from owed.state.json_input import decode_json

PREFIX = "owed: "
_STARTS = ("UserPromptSubmit", "beforeSubmitPrompt")
_STOPS = ("Stop", "stop", None)
_RELAY = "Change nothing more. Give the user this report as it is, and end your turn."


class Answer(Struct, frozen=True):
    kind: Literal["quiet", "passed", "block", "let go", "fault"]
    text: str = ""


class _Task(Struct, frozen=True):
    type: str | None = None
    status: str | None = None


class Event(Struct, frozen=True):
    hook_event_name: str | None = None
    session_id: str | None = None
    conversation_id: str | None = None
    cwd: str | None = None
    workspace_roots: tuple[str, ...] | None = None
    prompt: str | None = None
    status: str | None = None
    loop_count: int | None = None
    background_tasks: tuple[_Task, ...] | None = None

    @property
    def session(self) -> str:
        return self.conversation_id or self.session_id or ""

    @property
    def folders(self) -> list[Path]:
        return [Path(name) for name in (self.cwd, *(self.workspace_roots or ())) if name] or [Path()]

    @property
    def starts_turn(self) -> bool:
        return self.hook_event_name in _STARTS

    @property
    def from_cursor(self) -> bool:
        marks = (self.conversation_id, self.workspace_roots, self.loop_count, self.status)
        return self.hook_event_name in ("stop", "beforeSubmitPrompt") or marks != (None,) * len(marks)

    @property
    def is_idle(self) -> bool:
        """The turn was cut off, or the prompt is our own follow-up coming back."""
        return self.status in ("aborted", "error") or (self.prompt or "").startswith(PREFIX)

    @property
    def awaits_agents(self) -> bool:
        """They wake the agent, which then stops again. A shell may be a server, which never ends."""
        return any(
            each.type in ("subagent", "workflow") and each.status in ("running", "pending")
            for each in self.background_tasks or ()
        )


def read_event(content: bytes) -> Event:
    try:
        event = msgspec.convert(decode_json(content, "the event"), Event)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise OwedError("invalid-event", f"the event is not one that an agent sends: {error}.") from error
    if event.hook_event_name not in (*_STARTS, *_STOPS):
        message = f"`owed hook` answers Stop and UserPromptSubmit, not {event.hook_event_name!r:.60}."
        raise OwedError("invalid-event", message)
    return event


def reply(event: Event, answer: Answer) -> dict[str, object]:
    """Codex refuses keys that it does not know, so there are none beyond these."""
    text = PREFIX + answer.text
    if not event.from_cursor:
        if answer.kind == "block":
            return {"decision": "block", "reason": text}
        return {"systemMessage": text} if answer.text else {}
    if event.starts_turn:
        return {"continue": True}
    if answer.kind == "block":
        return {"followup_message": text}
    # Only a follow-up reaches Cursor's user.
    if _is_new_fault(event, answer) or answer.kind == "let go":
        return {"followup_message": f"{text}\n\n{_RELAY}"}
    return {}


def _is_new_fault(event: Event, answer: Answer) -> bool:
    """A fault comes again at the stop that follows its report, and must not start a loop.

    The note of it is kept outside the project, which may be what is at fault.
    """
    note = spare_folder() / sha256(ascii((event.session, event.folders)).encode()).hexdigest()[:24]
    try:
        was_told = note.exists() and event.loop_count != 0
        note.unlink(missing_ok=True)
        if answer.kind != "fault" or was_told:
            return False
        note.parent.mkdir(mode=0o700, exist_ok=True)
        note.touch(exist_ok=False)
    except OSError:
        return answer.kind == "fault" and event.loop_count == 0
    return True
