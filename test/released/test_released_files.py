"""The release's site files and worker configurations mean today what they meant to it."""

import json
import os
import subprocess
import sys

from drone_mcp.agent.config import load_config
from drone_mcp.airspace.site_file import load_site
from drone_mcp.ros.fence_feed import remembered_fence
from support.released import without_added_fields

WORKERS = ("config/drone-agent.example.yaml", "docker/agent.yaml")

# Run by the release's own code, and then by today's.
READ = """
import dataclasses, json, pathlib, sys
import drone_mcp
from drone_mcp.agent.config import load_config
from drone_mcp.airspace.site_file import load_site

def meaning(file):
    if "agent" in file.name:
        return load_config(file).model_dump(mode="json")
    site = load_site(file)
    sections = (site.limits, site.sources, site.monitor, site.station)
    return [
        site.name, site.digest, site.fence.digest, dataclasses.asdict(site.frame),
        [dataclasses.asdict(vehicle) for vehicle in site.vehicles],
        [zone.to_json() for zone in site.fence.zones],
        [section.model_dump(mode="json") for section in sections],
    ]

print(json.dumps([drone_mcp.__file__, [meaning(pathlib.Path(file)) for file in sys.argv[1:]]]))
"""
# Its drill writes site files, and its nodes the fence that an operator set.
WRITE = """
import pathlib, random, sys, types
from drone_mcp.airspace.fence import Fence
from drone_mcp.nodes.fence_feed import FenceFeed
from drone_mcp.sim.drill.course import lay_out

for seed in range(4):
    (folder := pathlib.Path(sys.argv[1], str(seed))).mkdir()
    site = lay_out(random.Random(seed), folder).site
node = types.SimpleNamespace(create_subscription=lambda *_: None)
narrowed = Fence(site.fence.zones[:2])
FenceFeed(types.SimpleNamespace(site=site, state_dir=folder, node=node))._remember(narrowed)
print(narrowed.digest)
"""


def run_in(tree, script, *arguments):
    command, path = [sys.executable, "-c", script, *arguments], {"PYTHONPATH": str(tree)}
    return subprocess.check_output(command, cwd=tree, env=os.environ | path, text=True)


def test_every_value_is_the_one_that_the_release_read(release, tmp_path, request):
    narrowed = run_in(release, WRITE, tmp_path).strip()
    shipped = ("config/demo.site.yaml", "config/site.example.yaml", "docker/site.yaml", *WORKERS)
    files = [*(release / name for name in shipped), *tmp_path.glob("*/site.yaml")]
    read_by, then = json.loads(run_in(release, READ, *files))
    _, now = json.loads(run_in(request.config.rootpath, READ, *files))
    assert (read_by.startswith(str(release)), len(then)) == (True, 9)
    assert without_added_fields(now, then) == then

    site = load_site(tmp_path / "3/site.yaml")
    assert remembered_fence(site, tmp_path / "3").digest == narrowed != site.fence.digest


def test_its_worker_files_load_with_every_tool(release):
    for file in WORKERS:
        assert {each.tools for each in load_config(release / file).providers} == {"all"}
