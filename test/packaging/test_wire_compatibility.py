"""Our subset of MAVROS's interfaces must be the real ones on the wire.

real_type_hashes.json holds the RIHS01 hashes of MAVROS 2.12.0 under Kilted.
"""

import ctypes
import importlib
import json
from pathlib import Path

import pytest

REAL = json.loads(Path(__file__).with_name("real_type_hashes.json").read_text())
COMPAT = Path(__file__).parents[2] / "compat"


def test_every_type_of_the_subset_has_a_real_hash_to_match():
    ours = {str(f.relative_to(COMPAT).with_suffix("")) for f in COMPAT.glob("*/*/*")}
    assert ours == set(REAL)


class TypeHash(ctypes.Structure):
    _fields_ = (("version", ctypes.c_uint8), ("value", ctypes.c_uint8 * 32))


@pytest.mark.parametrize("name", REAL)
def test_the_installed_type_has_the_real_hash(name):
    package, kind, type_name = name.split("/")
    getattr(importlib.import_module(f"{package}.{kind}"), type_name).__import_type_support__()
    # Python has no access to a hash, so ask the library that the import has just loaded.
    library = ctypes.CDLL(f"lib{package}__rosidl_generator_c.so")
    get_hash = library[f"{package}__{kind}__{type_name}__get_type_hash"]
    get_hash.restype = ctypes.POINTER(TypeHash)
    found = get_hash(None).contents
    assert f"RIHS{found.version:02}_{bytes(found.value).hex()}" == REAL[name]
