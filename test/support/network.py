"""Several hosts on one machine, each with its own network, shared memory and clocks."""

import ctypes
import fcntl
import math
import os
import select
import shutil
import socket
import struct
import subprocess
import threading
import time
from collections import deque
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random

CLONE_NEWNET = 0x40000000
TUN, TUNSETIFF, IP_PACKETS_ONLY = Path("/dev/net/tun"), 0x400454CA, 0x1001
PROGRAMS = ("faketime", "ip", "nsenter", "unshare")
UNSHARE = ["unshare", "--net", "--mount", "--time"]


def why_unavailable():
    missing = [program for program in PROGRAMS if not shutil.which(program)]
    missing += [str(TUN)] * (not TUN.exists())
    if missing:
        return f"needs {', '.join(missing)}"
    if subprocess.run([*UNSHARE, "--fork", "true"], capture_output=True, check=False).returncode:
        return "needs the right to make namespaces, which root has"
    return ""


class Machine:
    """Its namespaces last as long as a `cat` that waits on a pipe, so none outlives the test."""

    def __init__(self, held, address="", clock_offset_s=0):
        self.address, self._held, self._offset_s = address, held, clock_offset_s
        # Without memory of its own, DDS would go round the network.
        script = "mount -t tmpfs none /dev/shm && ip link set lo up && echo && exec cat"
        command = [*UNSHARE, "--monotonic", str(abs(clock_offset_s)), "--fork", "sh", "-c", script]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        held.enter_context(holder)
        assert holder.stdout.readline(), "the namespaces were not made"
        self.pid = Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text().strip()
        self._enter = ["nsenter", "--target", self.pid, "--net", "--mount", "--time"]

    def run(self, script):
        subprocess.run([*self._enter, "sh", "-ec", script], check=True)

    def start(self, command, env, **pipes):
        # The faketime program itself would stand between us and the process.
        library = subprocess.check_output(["faketime", "-m", "now", "printenv", "LD_PRELOAD"])
        clock = {
            "LD_PRELOAD": library.decode().strip(),
            "FAKETIME": f"{self._offset_s:+d}",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        }
        settings = [f"{name}={value}" for name, value in clock.items() if self._offset_s]
        process = subprocess.Popen(
            [*self._enter, "env", *settings, *command], env=env, start_new_session=True, **pipes
        )
        self._held.callback(process.wait)
        self._held.callback(process.kill)
        return process

    @contextmanager
    def entered(self):
        """This thread's new sockets are on that machine."""
        setns = ctypes.CDLL(None).setns
        with ExitStack() as opened:
            ours, theirs = (
                opened.enter_context(Path(f"/proc/{who}/ns/net").open())
                for who in ("thread-self", self.pid)
            )
            assert setns(theirs.fileno(), CLONE_NEWNET) == 0
            try:
                yield
            finally:
                assert setns(ours.fileno(), CLONE_NEWNET) == 0


class Network:
    """A radio that reaches nothing but the machines added to it. A thread carries its packets."""

    def __init__(self, held):
        self.loss, self.delay_s, self.cut_off = 0.0, 0.0, ()
        self.bytes_per_s = math.inf  # of one channel for all, before which packets queue
        self.carried = 0  # bytes of IP packets, with their headers
        self._held, self._machines, self._ports = held, [], {}
        self._closed = threading.Event()

    def add(self, clock_offset_s=0):
        machine = Machine(self._held, f"10.77.0.{len(self._machines) + 1}", clock_offset_s)
        self._machines.append(machine)
        with machine.entered():
            port = self._held.enter_context(TUN.open("r+b", buffering=0))
            fcntl.ioctl(port, TUNSETIFF, struct.pack("16sH22x", b"eth0", IP_PACKETS_ONLY))
        self._ports[machine.address] = port
        machine.run(f"ip address add {machine.address}/24 dev eth0; ip link set dev eth0 up")
        return machine

    def switch_on(self):
        thread = threading.Thread(target=self._carry)
        thread.start()
        self._held.callback(thread.join)
        self._held.callback(self._closed.set)

    def _carry(self):
        random, under_way, free_s = Random(0), deque(), 0.0
        while not self._closed.is_set():
            wait_s = max(under_way[0][0] - time.monotonic(), 0) if under_way else 0.1
            for port in select.select(self._ports.values(), [], [], wait_s)[0]:
                packet = port.read(2048)
                ends = {socket.inet_ntoa(packet[start : start + 4]) for start in (12, 16)}
                lost = random.random() < self.loss or ends & {m.address for m in self.cut_off}
                if not lost and (to := self._ports.get(socket.inet_ntoa(packet[16:20]))):
                    self.carried += len(packet)
                    free_s = max(free_s, time.monotonic()) + len(packet) / self.bytes_per_s
                    under_way.append((free_s + self.delay_s, to, packet))
            while under_way and under_way[0][0] <= time.monotonic():
                _, to, packet = under_way.popleft()
                to.write(packet)

    def environment(self, variable, peers):
        peers = ";".join(machine.address for machine in peers)
        discovery = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", variable: peers}
        return os.environ | discovery | {"ROS_DOMAIN_ID": "0", "OPENBLAS_NUM_THREADS": "1"}
