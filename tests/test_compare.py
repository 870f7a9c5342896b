import ete3
from hypothesis import given

import phylomds
from tests.helpers import newick, saved, seeds, trees


@given(trees(), seeds)
def test_rf_matches_ete3(one, seed):
    other = phylomds.random_tree(len(one), seed=seed)
    first, second = (ete3.Tree(phylomds.format_newick(tree)) for tree in (one, other))
    rf, most, *_ = first.robinson_foulds(second, unrooted_trees=True)
    assert phylomds.compare_trees(one, other) == {"taxa": len(one), "rf": rf, "nrf": rf / most}


def test_only_shared_leaves_count(caplog):
    result = phylomds.compare_trees(newick("((a,x),b,(c,d));"), newick("((a,b),y,(c,d));"))
    assert result == {"taxa": 4, "rf": 0, "nrf": 0}
    assert "x, y" in caplog.text


def test_one_tree_meets_all_and_lists_pair_up(cli):
    saved("((a,b),c,d);", "one")
    saved("((a,b),c,d);((a,c),b,d);", "two")
    saved("(a,b,c,d);" * 3, "three")
    assert (
        cli("compare one two").out == "tree1\ttree2\ttaxa\trf\tnrf\n1\t1\t4\t0\t0\n1\t2\t4\t2\t1\n"
    )
    assert cli("compare two two --metric rf").out.endswith("\n2\t2\t4\t0\n")
    assert "2 trees cannot be paired with 3" in cli("compare two three", status=1).err
