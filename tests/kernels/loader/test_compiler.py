import numba
import numpy as np
import pytest
from numba.core.datamodel import default_manager

from freqpairs.kernels.instructions import copy_line, equal_in_line, load_word, prefetch
from freqpairs.kernels.jit import Array, Out, inlined, kernel


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


@pytest.fixture
def check_bounds(monkeypatch):
    yield lambda: monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    monkeypatch.undo()
    numba.config.reload_config()


def test_arrays_with_their_fields_in_another_order_are_refused(monkeypatch):
    def length(values: Array) -> int:
        return len(values)

    model = default_manager[numba.types.Array(numba.int8, 1, "C", readonly=True)]
    monkeypatch.setattr(model, "_fields", ("meminfo", "parent", "itemsize", "nitems", "data", "shape", "strides"))
    with pytest.raises(RuntimeError, match="passes arguments in a way"):
        kernel(length)(np.zeros(5, np.int8))


def test_parameters_of_another_type_are_refused(monkeypatch):
    def negated(number: int) -> int:
        return -number

    monkeypatch.setattr(numba, "int64", numba.int32)
    with pytest.raises(RuntimeError, match="passes arguments in a way"):
        kernel(negated)(1)


@inlined
def element_at(data: Array, index: int) -> int:
    return data[index]


def read_element(data: Out, index: int) -> int:
    prefetch(data, index + 1000)
    return element_at(data, index)


def read_word(data: Out, index: int) -> int:
    return load_word(data, index)


def compare_line(data: Out, index: int) -> int:
    return equal_in_line(data, index, 1)


def write_line(data: Out, index: int) -> None:
    copy_line(data, index, data, 0)


@pytest.mark.parametrize(
    ("function", "elements"), [(read_element, 1), (read_word, 4), (compare_line, 32), (write_line, 32)]
)
def test_bounds_checks_raise_although_unchecked_code_is_cached(check_bounds, function, elements):
    data = np.zeros(200, np.uint16)[:100]
    last_allowed = len(data) - elements
    kernel(function)(data, last_allowed)
    check_bounds()
    kernel(function)(data, last_allowed)
    with pytest.raises(RuntimeError, match="raised an exception"):
        kernel(function)(data, last_allowed + 1)
