"""Named random streams, so that one draw never shifts another."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from random import Random
from typing import Generic, TypeVar

T = TypeVar("T")


def stable_hash(*parts: object) -> int:
    """A 64-bit number that depends on the parts alone, in every process."""
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())


def stream(*parts: object) -> Random:
    return Random(stable_hash(*parts))


@dataclass(frozen=True)
class Pool(Generic[T]):
    """Names, paths or wording to draw from. Each split has its own.

    `validation` takes the last third of `train`, and at least one item. Only a single item is shared.
    """

    train: Sequence[T]
    test: Sequence[T]

    def of(self, split: str) -> Sequence[T]:
        """What that split draws from."""
        if split == "test":
            return self.test
        cut = -max(1, len(self.train) // 3)
        return self.train[cut:] if split == "validation" else self.train[:cut] or self.train


def words(train: str, test: str) -> Pool[str]:
    """A pool of the words in two strings: one that `train` and `validation` divide, and one for `test`."""
    return Pool(train.split(), test.split())


class Draw(Random):
    """A random stream that knows its split."""

    def __init__(self, seed: int, split: str) -> None:
        super().__init__(seed)
        self.split = split

    def pick(self, pool: Pool[T]) -> T:
        """One item of the pool's part for this split."""
        return self.choice(pool.of(self.split))

    def token(self, length: int) -> str:
        """So many random hexadecimal digits."""
        return f"{self.getrandbits(4 * length):0{length}x}"


@dataclass(frozen=True)
class Streams:
    """All the randomness of one incident."""

    seed: int
    split: str

    def named(self, name: str) -> Draw:
        """The stream of that name. It starts afresh at each call."""
        return Draw(stable_hash(self.seed, self.split, name), self.split)
