import pytest


@pytest.fixture(params=["ardupilot", "px4"])
def autopilot(request):
    return request.param
