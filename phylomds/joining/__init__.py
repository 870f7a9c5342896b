"""Agglomerative trees: neighbour joining, BIONJ and UPGMA."""
