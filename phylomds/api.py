"""What `import phylomds` offers."""

from phylomds.alignment.multiple import align, trim
from phylomds.alignment.pairs import align_pairs, align_to_reference
from phylomds.data.coordinates import Coordinates
from phylomds.data.genomes import GenomeSketches
from phylomds.data.matrix import DistanceMatrix, PartialMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.profiles import Profiles
from phylomds.data.sequences import Sequences
from phylomds.data.supermatrix import concatenate
from phylomds.data.traits import Traits
from phylomds.distances.brownian import Drift, drift
from phylomds.distances.genomes import genome_distances
from phylomds.distances.matrix import distance_matrix, ruler_for
from phylomds.distances.profiles import profile_distances
from phylomds.errors import DataError, OptionError
from phylomds.formats.checkpoint import CheckpointFile
from phylomds.formats.coordinates import read_coordinates, read_point_sets, write_coordinates
from phylomds.formats.genomes import read_genomes
from phylomds.formats.mask import read_mask
from phylomds.formats.matrix import read_matrix, read_partial_matrix, write_matrix
from phylomds.formats.metadata import read_metadata
from phylomds.formats.newick import format_newick, parse_newick
from phylomds.formats.objects import from_biopython, from_ete3, to_biopython, to_ete3
from phylomds.formats.pairs import write_pairs
from phylomds.formats.partitions import read_partitions
from phylomds.formats.profiles import read_profiles
from phylomds.formats.sequences import read_sequences, write_sequences
from phylomds.formats.species import read_species_map, write_concordance
from phylomds.formats.traits import read_traits, write_traits
from phylomds.formats.trees import read_tree, read_trees, write_trees
from phylomds.joining.neighbour import neighbour_joining
from phylomds.joining.upgma import upgma
from phylomds.likelihood.posterior.solve import TreeSample, sample_trees
from phylomds.likelihood.refine import Refined, refine
from phylomds.likelihood.shrink import shrink
from phylomds.mds.bayesian.posterior import Posterior
from phylomds.mds.bayesian.solve import bayesian_mds
from phylomds.mds.classical import Embedding, classical_mds
from phylomds.mds.landmarks import landmark_mds
from phylomds.models.substitution import substitution_model
from phylomds.options.figures import FigureStyle
from phylomds.options.filters import Mask
from phylomds.options.likelihood import Partition, Penalty, Refinement, Sampling
from phylomds.options.mcmc import Bayes, Schedule
from phylomds.options.model import Model
from phylomds.options.settings import Settings
from phylomds.options.stages import Scoring, Search
from phylomds.pipeline.analysis import Analysis
from phylomds.pipeline.clusters import single_linkage
from phylomds.pipeline.filters import filter_alignment
from phylomds.pipeline.run import analyse, run
from phylomds.runtime.cluster import use_cluster
from phylomds.runtime.threads import use_threads
from phylomds.simulation.genes import coalescent_genes
from phylomds.simulation.sequences import evolve
from phylomds.simulation.traits import evolve_traits
from phylomds.simulation.trees import random_tree
from phylomds.species.summary import SpeciesTree, species_tree
from phylomds.steiner.refit import refit
from phylomds.steiner.solve import Network, steiner_network, steiner_tree
from phylomds.tree.editing import edit_tree
from phylomds.tree.rooting import root_at_midpoint, root_on_outgroup
from phylomds.tree.tree import Tree
from phylomds.treespace.compare import compare_all, compare_trees
from phylomds.treespace.consensus import consensus
from phylomds.treespace.mean import FrechetMean, frechet_mean
from phylomds.treespace.pca import PrincipalGeodesic, principal_geodesic
from phylomds.treespace.supports import with_supports

__all__ = [
    "AlignedPairs",
    "Analysis",
    "Bayes",
    "CheckpointFile",
    "Coordinates",
    "DataError",
    "DistanceMatrix",
    "Drift",
    "Embedding",
    "FigureStyle",
    "FrechetMean",
    "GenomeSketches",
    "Mask",
    "Model",
    "Network",
    "OptionError",
    "PartialMatrix",
    "Partition",
    "Penalty",
    "Posterior",
    "PrincipalGeodesic",
    "Profiles",
    "Refined",
    "Refinement",
    "Sampling",
    "Schedule",
    "Scoring",
    "Search",
    "Sequences",
    "Settings",
    "SpeciesTree",
    "Traits",
    "Tree",
    "TreeSample",
    "align",
    "align_pairs",
    "align_to_reference",
    "analyse",
    "bayesian_mds",
    "classical_mds",
    "coalescent_genes",
    "compare_all",
    "compare_trees",
    "concatenate",
    "consensus",
    "distance_matrix",
    "drift",
    "edit_tree",
    "evolve",
    "evolve_traits",
    "filter_alignment",
    "format_newick",
    "frechet_mean",
    "from_biopython",
    "from_ete3",
    "genome_distances",
    "landmark_mds",
    "neighbour_joining",
    "parse_newick",
    "principal_geodesic",
    "profile_distances",
    "random_tree",
    "read_coordinates",
    "read_genomes",
    "read_mask",
    "read_matrix",
    "read_metadata",
    "read_partial_matrix",
    "read_partitions",
    "read_point_sets",
    "read_profiles",
    "read_sequences",
    "read_species_map",
    "read_traits",
    "read_tree",
    "read_trees",
    "refine",
    "refit",
    "root_at_midpoint",
    "root_on_outgroup",
    "ruler_for",
    "run",
    "sample_trees",
    "shrink",
    "single_linkage",
    "species_tree",
    "steiner_network",
    "steiner_tree",
    "substitution_model",
    "to_biopython",
    "to_ete3",
    "trim",
    "upgma",
    "use_cluster",
    "use_threads",
    "with_supports",
    "write_concordance",
    "write_coordinates",
    "write_matrix",
    "write_pairs",
    "write_sequences",
    "write_traits",
    "write_trees",
]
