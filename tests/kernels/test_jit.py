import importlib
import pickle
import pkgutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from freqpairs import kernels
from freqpairs.kernels import baskets
from freqpairs.kernels.jit import Array, Out, kernel
from freqpairs.kernels.loader import compiler, machine_code


@kernel
def add_to(totals: Out, values: Array, factor: int) -> tuple[int, int]:
    for i in range(len(values)):
        totals[i] += factor * values[i]
    return len(values), -factor


def test_arguments_and_results_pass_whole():
    totals = np.ones(2, np.int64)
    assert add_to(totals, np.uint8([1, 2]), -(2**40)) == (2, 2**40)
    assert add_to(totals, np.uint8([7]), np.True_) == (1, -1)
    assert totals.tolist() == [8 - 2**40, 1 - 2**41]


@pytest.mark.parametrize(
    "values",
    [
        np.arange(6)[::2],
        np.int64([4, 2, 0])[::-1],
        np.frombuffer(b"\0" + np.int64([0, 2, 4]).tobytes(), np.int64, offset=1),
    ],
)
def test_an_input_may_be_strided_or_unaligned(values):
    totals = np.zeros(3, np.int64)
    add_to(totals, values, 1)
    assert totals.tolist() == [0, 2, 4]


@pytest.mark.parametrize("totals", [np.zeros(4, np.int64)[::2], np.frombuffer(bytes(16), np.int64)])
def test_a_strided_or_read_only_output_is_refused(totals):
    with pytest.raises(ValueError, match="contiguous, aligned and writable"):
        add_to(totals, np.int64([1, 2]), 1)
    assert totals.tolist() == [0, 0]


@pytest.mark.parametrize("values", [np.ones((2, 2), int), np.array(1), np.array(["a"]), np.ones(2, ">i8"), [1], 0.5])
def test_an_input_of_another_kind_is_refused(values):
    with pytest.raises(TypeError):
        add_to(np.zeros(4, np.int64), values, 1)


def test_an_integer_past_64_bits_is_refused():
    with pytest.raises(OverflowError):
        add_to(np.zeros(1, np.int64), np.int64([1]), 2**63)


def test_a_kernel_cannot_write_to_an_input():
    @kernel
    def overwrite(values: Array) -> None:
        values[0] = 1

    with pytest.raises(Exception, match="readonly array"):
        overwrite(np.zeros(1, np.int64))


def test_kernels_pickle_by_reference():
    assert pickle.loads(pickle.dumps(baskets._count_codes)) is baskets._count_codes


def test_no_kernels_key_holds_an_address():
    """Such a kernel would be compiled again in every process."""
    modules = [
        importlib.import_module(f"{kernels.__name__}.{each.name}") for each in pkgutil.iter_modules(kernels.__path__)
    ]
    values = [value for module in modules for value in vars(module).values()]
    functions = {value.__wrapped__ for value in values if getattr(value, "__code__", None) is add_to.__code__}
    assert baskets._digest.__wrapped__ in functions
    assert [each.__name__ for each in functions if " at 0x" in repr(list(machine_code._definition(each)))] == []


def test_threads_that_meet_a_new_kernel_compile_it_once(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    compile_kernel, compiled = compiler.compile_kernel, []
    monkeypatch.setattr(compiler, "compile_kernel", lambda *given: compiled.append(1) or compile_kernel(*given))

    @kernel
    def triple(number: int) -> int:
        return 3 * number

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(triple, range(4))) == [0, 3, 6, 9]
    assert compiled == [1]


def test_a_changed_helper_or_constant_makes_another_kernel(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    source = """
from freqpairs.kernels.jit import inlined, kernel
STEP = {}
@inlined
def helper(number):
    return number {} STEP
@kernel
def stepped(number: int) -> int:
    return helper(number)
"""
    results = []
    for step, sign in (1, "+"), (2, "+"), (2, "-"):
        exec(source.format(step, sign), names := {"__name__": __name__})
        results.append(names["stepped"](10))
    assert results == [11, 12, 8]
