"""The routes that a drone agent calls. Each can be repeated safely, with or without a key."""

from typing import Annotated

from fastapi import Query, Response

from drone_mcp.api.principal import Role
from drone_mcp.api.queue_bodies import Events, Heartbeat, Progress, Registration, Result
from drone_mcp.api.queue_views import (
    Assignment,
    CommandView,
    Held,
    PendingCommands,
    Registered,
    TaskView,
)
from drone_mcp.station.http.router import Caller, Router
from drone_mcp.station.queue.service import TheQueue

WORKERS: tuple[Role, ...] = ("worker", "operator")
router = Router("/api/fleet")


@router.post("/register", "write", WORKERS)
def register(registration: Registration, queue: TheQueue, caller: Caller) -> Registered:
    return Registered(drone_id=queue.workers.register(registration, caller))


@router.route(
    "GET",
    "/work-queue/poll",
    "write",
    WORKERS,
    response_model=Assignment,
    responses={204: {"description": "There is nothing for this worker."}},
)
def poll(
    drone_id: str,
    queue: TheQueue,
    caller: Caller,
    poll_id: Annotated[str, Query(max_length=64, description="Repeat it to ask again.")] = "",
    assignment_id: Annotated[str | None, Query(description="Only this task.")] = None,
) -> Response:
    """Assigns the next task to the worker."""
    with queue.store.write():
        worker = queue.workers.find(drone_id, caller)
        assignment = queue.tasks.assign(worker, caller.credential_id, poll_id, assignment_id)
    headers = {"Cache-Control": "no-store"}
    if assignment is None:
        return Response(status_code=204, headers=headers)
    return Response(assignment.model_dump_json(), 200, headers, "application/json")


@router.post("/work-queue/{id}/result", "write", WORKERS)
def report_result(id: str, result: Result, queue: TheQueue, caller: Caller) -> TaskView:
    """Refused once the worker has lost the attempt."""
    with queue.store.write():
        worker = queue.workers.find(result.drone_id, caller, active=False)
        return queue.tasks.accept(worker, id, result)


@router.post("/{drone_id}/heartbeat", "write", WORKERS)
def heartbeat(
    drone_id: str, queue: TheQueue, caller: Caller, body: Heartbeat | None = None
) -> Held:
    return queue.workers.heartbeat(drone_id, body.paused if body else None, caller)


@router.post("/{drone_id}/attempts/{attempt_id}/progress", "write", WORKERS, status_code=204)
def report_progress(
    drone_id: str, attempt_id: str, progress: Progress, queue: TheQueue, caller: Caller
) -> None:
    with queue.store.write():
        attempt = queue.tasks.held(queue.workers.find(drone_id, caller), attempt_id)
        attempt.provider, attempt.model = progress.provider, progress.model
        queue.tasks.advance(attempt, progress.status)


@router.post("/{drone_id}/events", "write", WORKERS, status_code=204)
def report_events(drone_id: str, body: Events, queue: TheQueue, caller: Caller) -> None:
    """`drone.failed` also fails the attempt that it names, or else all of the worker's."""
    queue.workers.take_events(drone_id, body.events, caller)


@router.get("/{drone_id}/commands/pending", WORKERS)
def pending_commands(drone_id: str, queue: TheQueue, caller: Caller) -> PendingCommands:
    return queue.workers.pending(drone_id, caller)


@router.post("/{drone_id}/commands/{command_id}/ack", "write", WORKERS)
def acknowledge(drone_id: str, command_id: str, queue: TheQueue, caller: Caller) -> CommandView:
    return queue.workers.acknowledge(drone_id, command_id, caller)


@router.post("/{drone_id}/deregister", "write", WORKERS, status_code=204)
def deregister(drone_id: str, queue: TheQueue, caller: Caller) -> None:
    queue.workers.deregister(drone_id, caller)
