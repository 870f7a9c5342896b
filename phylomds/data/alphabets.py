"""The symbols of DNA and of proteins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Bytes
from phylomds.models.registry import AlphabetName

GAP = b"-"
_DNA_SETS = "R:AG Y:CT S:CG W:AT K:GT M:AC B:CGT D:AGT H:ACT V:ACG"
_PROTEIN_SETS = "B:DN Z:EQ J:IL"


@dataclass(frozen=True)
class Alphabet:
    """The symbols of one kind of sequence."""

    name: AlphabetName
    states: bytes
    ambiguous: bytes

    def __reduce__(self) -> str:
        """Unpickle as the module's own object, so that `is DNA` holds in another process."""
        return self.name.upper()

    @cached_property
    def codes(self) -> bytes:
        """A `bytes.translate` table from symbol to state; all else becomes len(states)."""
        unknown = len(self.states)
        return bytes(self.states.find(symbol) % (unknown + 1) for symbol in range(256))

    @cached_property
    def tidy(self) -> bytes:
        """A `bytes.translate` table to our own symbols. White space becomes a blank, strays 0."""
        table = bytes.maketrans(b".~\t\r\v\f", b"--    ").upper()
        table = table.replace(b"U", b"T") if self is DNA else table
        return bytes(symbol if symbol in self.symbols + b" " else 0 for symbol in table)

    def encode(self, letters: bytes | Bytes) -> Bytes:
        """Letters as a read-only array of states."""
        return np.frombuffer(bytes(letters).translate(self.codes), dtype=np.uint8)

    @cached_property
    def symbols(self) -> bytes:
        return self.states + self.ambiguous + b"-?*"


DNA = Alphabet("dna", b"ACGT", b"RYSWKMBDHVNX")
PROTEIN = Alphabet("protein", b"ARNDCQEGHILKMFPSTWYV", b"BZJXUO")
ALPHABETS: dict[str, Alphabet] = {alphabet.name: alphabet for alphabet in (DNA, PROTEIN)}


@cache
def state_sets(alphabet: Alphabet) -> NDArray[np.int32]:
    """What each symbol may stand for, with a bit for each state."""
    sets = np.full(256, (1 << len(alphabet.states)) - 1, dtype=np.int32)
    sets[list(alphabet.states)] = 1 << np.arange(len(alphabet.states))
    for entry in (_DNA_SETS if alphabet is DNA else _PROTEIN_SETS).encode().split():
        sets[entry[0]] = sets[list(entry[2:])].sum()
    return sets


def recognise(rows: Sequence[bytes]) -> Alphabet:
    """Protein if letters that DNA cannot hold are more than a slip, or bases are too few."""
    sample = b"".join(
        row.upper().translate(None, b"-.~?*NX \t\r\n")[:2000]
        for row in rows[:: 1 + len(rows) // 200]
    )
    others = sample.translate(None, b"ACGTU")
    protein_only = len(others) - len(others.translate(None, b"EFIJLOPQZ"))
    is_protein = protein_only > 0.05 * len(sample) or (
        protein_only > 0 and len(others) > 0.5 * len(sample)
    )
    return PROTEIN if is_protein else DNA
