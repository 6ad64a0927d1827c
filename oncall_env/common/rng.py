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
    """Names, paths or wording to draw from. The test split has its own."""

    train: Sequence[T]
    test: Sequence[T]

    def of(self, split: str) -> Sequence[T]:
        """What that split draws from."""
        return self.test if split == "test" else self.train


def words(train: str, test: str) -> Pool[str]:
    """A pool of the words in two strings: one for training and validation, and one for the test split."""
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
