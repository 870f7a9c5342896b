"""The likelihood of each program's topology on real alignments."""

from benchmarks import peers
from benchmarks.harness import DATA, has_data, heading, program, row, timed


def main():
    if not (has_data() and program("iqtree2", "iqtree")):
        return
    heading("Log-likelihood under GTR+G", "alignment", "ours", "FastME", "FastTree -noml")
    for name in ("zilla_rbcL_500", "raxml_714", "rbcL_2445"):
        timed(f"gzip -dc {DATA}/alignments/{name}.fasta.gz | tee a.fa | phylomds distance > a.phy")
        builders = (
            "phylomds run a.fa > t",
            peers.fastme("a.phy", "t"),
            peers.fasttree("a.fa", "t"),
        )
        row(
            name,
            *(command and timed(command) and f"{peers.rescored('t'):.1f}" for command in builders),
        )
