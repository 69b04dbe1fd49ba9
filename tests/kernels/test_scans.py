import pytest

from freqpairs.kernels.scans import SHORTEST_FOR_KERNEL, STRETCH, has_byte, is_ascii


@pytest.mark.parametrize("size", [0, 5, SHORTEST_FOR_KERNEL - 1, SHORTEST_FOR_KERNEL + 77])
@pytest.mark.parametrize("byte", [b"\0", b'"', b"\x7f", b"\x80", b"\xff"])
def test_a_byte_is_found_wherever_it_is(size, byte):
    plain = b"a" * size
    assert not has_byte(plain, byte)
    assert is_ascii(plain)
    for place in (0, STRETCH - 1, STRETCH, size):
        block = plain[:place] + byte + plain[place:]
        assert has_byte(block, byte)
        assert is_ascii(block) == byte.isascii()
