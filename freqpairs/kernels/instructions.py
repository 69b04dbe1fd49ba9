"""Operations on machine words that Numba does not offer. Each stub's code is in `loader.intrinsics`."""

from typing import Any

import numpy as np

from freqpairs.kernels.jit import ONE, Array, inlined, instruction, u64

# A line is the number of bytes that a vector operation takes at once. It is also the cache line of most processors.
LINE = 64


@instruction
def prefetch(array: Array, index: Any) -> None:
    """Start loading `array[index]` into the cache. This is harmless out of bounds."""
    raise NotImplementedError


@instruction
def load_word(array: Array, index: Any) -> np.uint64:
    """Return the eight bytes from `array[index]` on, as one little-endian number."""
    raise NotImplementedError


@instruction
def equal_in_line(array: Array, index: Any, value: Any) -> np.uint64:
    """Compare the line that starts at `array[index]` with `value`. Bit `i` is set if element `i` equals it."""
    raise NotImplementedError


@instruction
def above_in_line(array: Array, index: Any, value: Any) -> np.uint64:
    """Compare like `equal_in_line`, but set the bits of the unsigned elements that are greater than `value`."""
    raise NotImplementedError


@instruction
def masked_above_in_line(array: Array, index: Any, value: Any, mask: Any) -> np.uint64:
    """Compare like `above_in_line`, but only the bits of each element that are set in `mask`."""
    raise NotImplementedError


@instruction
def copy_line(target: Array, place: Any, source: Array, index: Any) -> None:
    """Copy the line that starts at `source[index]` to `target[place]` and on."""
    raise NotImplementedError


@instruction
def leading_zeros(word: Any) -> np.uint64:
    """Return the number of bits above the highest set bit, or 64 if no bit is set."""
    raise NotImplementedError


@instruction
def count_ones(word: Any) -> np.uint64:
    raise NotImplementedError


@instruction
def trailing_zeros(word: Any) -> np.uint64:
    """Return the position of the lowest set bit, or 64 if no bit is set."""
    raise NotImplementedError


@instruction
def folded_product(one: Any, other: Any) -> np.uint64:
    """Multiply two words, and combine the two halves of the 128-bit product by exclusive or."""
    raise NotImplementedError


@inlined
def copy_run(target: Array, place: np.uint64, source: Array, index: np.uint64, length: np.uint64) -> None:
    """Copy `length` elements from `source[index]` on to `target[place]` on.

    Copying whole lines saves a mispredicted branch on short runs, so up to a line after the copy may be overwritten.
    """
    lanes = u64(LINE // source.itemsize)
    done = u64(0)
    while done < length:
        if index + done + lanes <= u64(len(source)) and place + done + lanes <= u64(len(target)):
            copy_line(target, place + done, source, index + done)
            done += lanes
        else:
            target[place + done] = source[index + done]
            done += ONE


@inlined
def mix(word: Any) -> Any:
    """Scramble 64 bits one to one, the same way in every process (the SplitMix64 finaliser)."""
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return word ^ (word >> u64(31))
