"""Several hosts on one machine, each with its own network, shared memory and clocks."""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

CLONE_NEWNET = 0x40000000
PROGRAMS = ("faketime", "ip", "nft", "nsenter", "unshare")
UNSHARE = ["unshare", "--net", "--mount", "--time"]


def why_unavailable():
    missing = [program for program in PROGRAMS if not shutil.which(program)]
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
    """A switch that is connected to nothing but the machines added to it."""

    def __init__(self, held):
        self._held, self._switch, self._machines = held, Machine(held), []
        self._switch.run("ip link add name switch type bridge; ip link set dev switch up")

    def add(self, clock_offset_s=0):
        number = len(self._machines) + 1
        machine = Machine(self._held, f"10.77.0.{number}", clock_offset_s)
        self._machines.append(machine)
        self._switch.run(
            f"ip link add name port{number} type veth peer name eth0 netns {machine.pid};"
            f"ip link set dev port{number} master switch up"
        )
        machine.run(f"ip address add {machine.address}/24 dev eth0; ip link set dev eth0 up")
        return machine

    def lose(self, percent, cut_off=None):
        """Drops that share of all packets on arrival, and every one to or from `cut_off`."""
        rules = [f"iifname eth0 meta l4proto udp numgen random mod 100 < {percent} drop"]
        if cut_off:
            rules += [f"iifname eth0 ip {end} {cut_off.address} drop" for end in ("saddr", "daddr")]
        chain = "; ".join(["type filter hook input priority 0", *rules])
        for machine in self._machines:
            machine.run(f"nft 'flush ruleset; table inet radio {{ chain in {{ {chain}; }}; }}'")

    def environment(self):
        peers = ";".join(machine.address for machine in self._machines)
        discovery = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": peers}
        return os.environ | discovery | {"ROS_DOMAIN_ID": "0", "OPENBLAS_NUM_THREADS": "1"}
