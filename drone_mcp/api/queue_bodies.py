"""What people and workers send to the queue. Workers import this, so it needs only pydantic."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_serializer,
    model_validator,
)

MAX_TEXT = 20_000
MAX_REPORT = 100_000
MAX_EVENTS = 100
MAX_PHOTOS = 50
# Events that only keep the count of calls right, and that no console shows.
CALL_STARTED, CALL_REFUSED = "llm.started", "llm.refused"


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot hold a NUL character")
    return text


def or_say(message: str) -> WrapValidator:
    """Plain words in place of an error that quotes a regular expression."""

    def validate(value: object, check: ValidatorFunctionWrapHandler) -> object:
        try:
            return check(value)
        except ValidationError:
            raise ValueError(message) from None

    return WrapValidator(validate)


_Storable = AfterValidator(_storable)
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), _Storable
]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT), _Storable]
Message = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT), _Storable
]
Tags = Annotated[list[Name], Field(max_length=32)]
Retries = Annotated[int, Field(ge=0, le=100)]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Priority = Annotated[int, Field(ge=-1000, le=1000)]
CostLimit = Annotated[float, Field(gt=0, le=1e6)]
TimeLimit = Annotated[float, Field(gt=0, le=604_800)]
Branch = Annotated[
    str,
    # As a count in the pattern, the length would take 20 MB to compile.
    Field(pattern=r"^\w[\w./-]*$", max_length=200),
    or_say("use up to 200 letters, digits and the signs _ . / -, starting with a letter or digit"),
]
CommandType = Literal["stop", "pause", "resume", "reassign", "whisper"]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Repository(Body):
    url: str = Field(max_length=2000, description="https, ssh, or a path on the worker's machine.")
    branch: Branch | None = Field(None, description="The default branch when left out.")
    credentials_ref: Name | None = Field(
        None, description="An entry in the worker's own credential store. Never the secret."
    )

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        if not url.isprintable():
            raise ValueError("the address holds a control character")
        if url.startswith("/") or re.fullmatch(r"\w[\w.-]*@\w[\w.-]*:[\w/~][\w./~-]*", url):
            return url
        parts = urlsplit(url)
        if parts.scheme not in ("https", "http", "ssh", "file"):
            raise ValueError("use an https, ssh or file address, or an absolute path")
        if parts.password or parts.query or (parts.username and parts.scheme != "ssh"):
            raise ValueError("the address must hold no secret: name one with credentials_ref")
        return url


class NewTask(Body):
    prompt: Message
    tags: Tags = Field([], description="Only a worker that has all of them takes the task.")
    priority: Priority = Field(0, description="Higher goes first.")
    preferred_provider: Name | None = None
    preferred_model: Name | None = None
    repository: Repository | None = None
    cost_limit_usd: CostLimit | None = Field(None, description="Over all attempts.")
    time_limit_s: TimeLimit | None = Field(
        None, description="For one attempt, less its waits for a person."
    )
    max_retries: Retries | None = Field(None, description="Else the worker's, else the site's.")


class Requeue(Body):
    """A term that is left out stays as it was, and null removes it."""

    note: Message | None = Field(None, description="Given to the model with the prompt.")
    tags: Tags = []
    priority: Priority = 0
    preferred_provider: Name | None = None
    preferred_model: Name | None = None
    repository: Repository | None = None
    cost_limit_usd: CostLimit | None = Field(
        None, description="Over all attempts. Stating it accepts the calls of unknown cost so far."
    )
    time_limit_s: TimeLimit | None = None
    max_retries: Retries | None = None

    @model_serializer(mode="wrap")
    def _only_what_was_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        given = {"note", *self.model_fields_set}
        return {key: value for key, value in serialize(self).items() if key in given}


class ProviderOffer(Body):
    name: Name
    models: list[Name] = Field([], max_length=100)


class Capabilities(Body):
    max_concurrent: int = Field(1, ge=1, le=64)
    tags: Tags = []


class Registration(Body):
    name: Name
    instance_type: Literal["drone"] = "drone"
    heartbeat_interval_seconds: float = Field(30, ge=0.05, le=3600)
    providers: list[ProviderOffer] = Field(max_length=32)
    capabilities: Capabilities = Capabilities()
    max_retries: Retries | None = None


class Heartbeat(Body):
    paused: bool | None = None


class Progress(Body):
    status: Literal["working", "waiting_for_approval"]
    provider: Name | None = None
    model: Name | None = None


class CallCost(Body):
    """One call to a model. A figure that is not known is null, never zero."""

    number: Count = Field(description="Counts the attempt's calls. Sent again, it is corrected.")
    provider: Name
    model: Name
    input_tokens: Count | None = Field(None, description="Cached ones included.")
    cached_tokens: Count | None = None
    output_tokens: Count | None = None
    cost_usd: float | None = Field(None, ge=0, le=1e6)


class NewEvent(Body):
    type: str = Field(pattern=r"^(drone|model|llm|log)\.[a-z_]{1,30}$")
    sequence: Count | None = Field(None, description="Rises, so an event sent twice counts once.")
    attempt_id: Name | None = None
    text: Text = ""
    cost: CallCost | None = None


class Events(Body):
    events: list[NewEvent] = Field(max_length=MAX_EVENTS)


class Result(Body):
    drone_id: Name
    attempt_id: Name
    status: Literal["completed", "failed", "error", "released"] = Field(
        description="failed: a person must look. error: try again. released: dropped on command."
    )
    reason: Text = ""
    report: Annotated[str, StringConstraints(max_length=MAX_REPORT), _Storable] = ""
    branch: Name | None = None
    commit: Name | None = None
    pull_request_url: str | None = Field(None, pattern=r"^https?://[!-~]{1,2000}$")
    photos: list[Name] = Field(
        [], max_length=MAX_PHOTOS, description="Ids. Those that the station lacks are left out."
    )

    @model_serializer(mode="wrap")
    def _without_no_photos(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """An older station refuses the field, and knows a repeated result by its digest."""
        return {key: value for key, value in serialize(self).items() if value != []}


class CommandPayload(Body):
    message: Message | None = Field(None, description="whisper: what to tell the model.")
    assignment_id: Name | None = Field(None, description="reassign: the queued task to take.")
    task_id: Name | None = Field(
        None, description="Which running task is meant, where the worker has several."
    )


class NewCommand(Body):
    type: CommandType
    payload: CommandPayload = CommandPayload()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type == "whisper" and not self.payload.message:
            raise ValueError("a whisper needs payload.message")
        if self.type == "reassign" and not self.payload.assignment_id:
            raise ValueError("reassign needs payload.assignment_id")
        return self
