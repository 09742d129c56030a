import pytest

from kmeans_fast import _core


@pytest.fixture(params=_core.supported_instruction_sets())
def every_isa(request):
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(before)
