"""Seeded random draws that depend only on the seed, the purpose and an object's arrival number."""

from hashlib import blake2b

_WORD = (1 << 64) - 1


class Draws:
    def __init__(self, seed: int, purpose: str) -> None:
        self._stream = int.from_bytes(blake2b(f"{seed}/{purpose}".encode(), digest_size=8).digest())

    def below(self, bound: int, arrival: int) -> int:
        """A uniform integer in [0, bound), by the SplitMix64 mixing function."""
        bits = (self._stream + (arrival + 1) * 0x9E3779B97F4A7C15) & _WORD
        bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & _WORD
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & _WORD
        return (bits ^ bits >> 31) * bound >> 64
