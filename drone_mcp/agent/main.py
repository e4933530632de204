"""Starts a worker: its log, its providers, its signals."""

import asyncio
import logging
import signal
import tempfile
from contextlib import aclosing, suppress
from pathlib import Path

from drone_mcp.agent.config import AgentConfig
from drone_mcp.agent.link import StationLink
from drone_mcp.agent.outbox import ForwardingHandler, Outbox
from drone_mcp.agent.providers.catalog import build_provider
from drone_mcp.agent.providers.provider import Provider
from drone_mcp.agent.redaction import Redactor
from drone_mcp.agent.worker import Worker
from drone_mcp.refusal import Refusal

log = logging.getLogger(__name__)


class _RedactingFormatter(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


async def validated_providers(config: AgentConfig) -> list[Provider]:
    providers = [build_provider(each) for each in config.providers]
    try:
        config.workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        for provider in providers:
            with tempfile.TemporaryDirectory(dir=config.workspace, prefix="check-") as scratch:
                await provider.validate(Path(scratch))
            log.info("Provider %s is ready.", provider.config.name)
    except OSError as error:
        raise Refusal(
            "bad_config",
            f"{error.filename} cannot be used: {error.strerror}.",
            "Check `workspace`, and each provider's `command`.",
        ) from None
    return providers


async def run_agent(config: AgentConfig, check_only: bool = False) -> None:
    redact = Redactor(config.secrets())
    outbox = Outbox(redact)
    _set_up_logging(config, redact, outbox)
    try:
        providers = await validated_providers(config)
        if not check_only:
            await _work(config, providers, outbox)
    except Refusal as refusal:
        raise Refusal(refusal.code, redact(refusal.detail), refusal.remedy) from None


async def _work(config: AgentConfig, providers: list[Provider], outbox: Outbox) -> None:
    link = StationLink(config.station.url, config.station.token(), config.heartbeat_interval_s)
    worker = Worker(config, providers, link, outbox)
    loop, running = asyncio.get_running_loop(), asyncio.create_task(worker.run())

    def on_signal(number: signal.Signals) -> None:
        log.info("Stopping after this step. Another %s ends it at once.", number.name)
        loop.add_signal_handler(number, running.cancel)
        worker.stop(number.name)

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, on_signal, number)
    async with aclosing(link):
        with suppress(asyncio.CancelledError):
            await running


def _set_up_logging(config: AgentConfig, redact: Redactor, outbox: Outbox) -> None:
    terminal = logging.StreamHandler()
    terminal.setLevel(config.logging.level.upper())
    terminal.setFormatter(_RedactingFormatter(redact))
    logging.getLogger().addHandler(terminal)
    ours = logging.getLogger("drone_mcp")
    ours.setLevel(logging.DEBUG)
    if config.logging.forward:
        ours.addHandler(ForwardingHandler(outbox, config.logging.forward_level))
