"""The side files of `run`, each written as soon as its stage is done."""

from dataclasses import dataclass
from pathlib import Path

from phylomds.cli.outputs import identity
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.sequences import Sequences
from phylomds.data.tree import Tree
from phylomds.formats.coordinates import write_coordinates, write_eigenvalues
from phylomds.formats.matrix import write_matrix
from phylomds.formats.sequences import write_sequences
from phylomds.formats.trees import write_trees
from phylomds.pipeline.routes import StageResult
from phylomds.scaling.bayesian.posterior import Posterior
from phylomds.scaling.classical import Embedding
from phylomds.steiner.solve import Network


@dataclass(frozen=True)
class StageFiles:
    source: str
    keep: Path | None
    eigenvalues: str | None
    points: str | None
    replicates: str | None

    def save(self, result: StageResult) -> None:
        match result:
            case Sequences() if path := self._kept("alignment.fasta"):
                write_sequences(path, result)
            case DistanceMatrix() if path := self._kept("distances.phy"):
                write_matrix(path, result)
            case Embedding():
                for target in filter(None, (self.eigenvalues, self._kept("eigenvalues.tsv"))):
                    write_eigenvalues(target, result.eigenvalues)
                if path := self._kept("coordinates.csv"):
                    write_coordinates(path, result.coordinates)
            case Posterior() if path := self._kept("coordinates.csv"):
                write_coordinates(path, result.mean())
            case Network() if self.points:
                write_coordinates(self.points, result.steiner_points())
            case list() if self.replicates:
                write_trees(self.replicates, result)
            case Tree() if path := self._kept("tree.nwk"):
                write_trees(path, [result])

    def _kept(self, name: str) -> str | None:
        """Where `--keep` wants a file, unless that is the input itself."""
        if not self.keep or identity(self.keep / name) == identity(self.source):
            return None
        self.keep.mkdir(parents=True, exist_ok=True)
        return str(self.keep / name)
