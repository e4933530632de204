import json
import re
from pathlib import Path

from support.missions import plan_of

MANUAL = Path(__file__).parents[2] / "docs" / "missions.md"


def test_the_manual_has_a_clear_example_of_every_kind():
    bodies = map(json.loads, re.findall(r"```json\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    assert {body["kind"]: plan_of(body).preview.clear for body in bodies} == dict.fromkeys(
        ["route", "survey", "orbit", "formation", "envelope"], True
    )
