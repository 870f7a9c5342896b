"""The side files of `run`, each written as soon as its stage is done."""

from dataclasses import dataclass
from pathlib import Path

from phylomds.cli.outputs import identity
from phylomds.data.matrix import DistanceMatrix
from phylomds.formats.coordinates import write_coordinates, write_eigenvalues
from phylomds.formats.matrix import write_matrix
from phylomds.formats.sequences import write_sequences
from phylomds.formats.trees import write_trees
from phylomds.pipeline.analysis import Analysis


@dataclass(frozen=True)
class StageFiles:
    source: str
    keep: Path | None
    eigenvalues: str | None
    points: str | None
    replicates: str | None

    def save(self, stage: str, found: Analysis) -> None:
        match stage:
            case "align" if found.alignment and (path := self._kept("alignment.fasta")):
                write_sequences(path, found.alignment)
            case "distance" if isinstance(found.distances, DistanceMatrix):
                if path := self._kept("distances.phy"):
                    write_matrix(path, found.distances)
            case "mds" if found.embedding:
                for target in filter(None, (self.eigenvalues, self._kept("eigenvalues.tsv"))):
                    write_eigenvalues(target, found.embedding.eigenvalues)
                if path := self._kept("coordinates.csv"):
                    write_coordinates(path, found.embedding.coordinates)
            case "bmds" if found.posterior and (path := self._kept("coordinates.csv")):
                write_coordinates(path, found.posterior.mean())
            case "steiner" if found.network and self.points:
                write_coordinates(self.points, found.network.steiner_points())
            case "replicates" if self.replicates:
                write_trees(self.replicates, found.replicates)
            case "write" if path := self._kept("tree.nwk"):
                write_trees(path, [found.tree])

    def _kept(self, name: str) -> str | None:
        """Where `--keep` wants a file, unless that is the input itself."""
        if not self.keep or identity(self.keep / name) == identity(self.source):
            return None
        self.keep.mkdir(parents=True, exist_ok=True)
        return str(self.keep / name)
