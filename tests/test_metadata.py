from datetime import date

import pytest

from phylomds import DataError, read_metadata
from phylomds.formats.metadata import read_groups, read_names
from tests.helpers import saved

NAMES = ["a b", "c"]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("a b\tx\nc\ty\n", None),
        ("Samples\n\nname;Host;year\r\na_b;x;1\r\n;;\r\nc;y;2\r\n", None),
        ('n,year,id,HOST\n1,1,"a b",x\n2,2,c,y\n3,3,other,z\n', "host"),
        ("x,a b\ny,c\n", None),
        ("a b,,x\nc,,y\n", None),
        ("name,host\na b,x,note\nc,y,note\n", "host"),
        ("year\thost\na b\t1\tx\nc\t2\ty\n", "host"),
        ('name,note,host\na b,"one\nc,two,three",x\nc,,y\n', "host"),
        ("name,host\na\N{NO-BREAK SPACE}b,x\nc,y\nc,\n", None),
        ("| name | host |\n|---|---|\n| a b | x |\n| c | y |\n", "host"),
    ],
)
def test_groups_as_users_save_them(text, column):
    assert read_groups(saved(text), NAMES, column) == {"a b": "x", "c": "y"}


def test_a_group_has_its_commonest_spelling():
    groups = read_groups(saved("a New World\nb new world\nc new world\nd Asia\n"), "abcd")
    assert set(groups.values()) == {"new world", "Asia"}


@pytest.mark.parametrize(
    "above",
    ["name,host,n", "Hosts, 2020\nname,host,n", "Who,What,\nname,host,n", ",host,n\nother,z,3"],
)
def test_the_headings_are_found(above):
    assert read_metadata(saved(f"{above}\na b,x,1\nc,y,2\n"), NAMES) == {
        "host": {"a b": "x", "c": "y"},
        "n": {"a b": 1, "c": 2},
    }


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.200", "-2e3"], [1.2, -2000]),
        (["1,5", "1.200"], [1.5, 1200]),
        (["1,200.5", "15,000"], [1200.5, 15000]),
        (["1 200,5", "3%"], [1200.5, 3]),
        (["NA", "2"], [2]),
        (["#DIV/0!", "2"], [2]),
        (["NA", "EU"], ["NA", "EU"]),
        (["<0.5", "2"], ["<0.5", "2"]),
        (["2020-03-04", "2020-12-31 10:00"], [date(2020, 3, 4), date(2020, 12, 31)]),
        (["04/03/2020", "31/12/2020"], [date(2020, 3, 4), date(2020, 12, 31)]),
        (["3/4/2020", "12/31/2020"], [date(2020, 3, 4), date(2020, 12, 31)]),
    ],
)
def test_numbers_and_dates(cells, values):
    table = saved("name\tv\na b\t{}\nc\t{}\n".format(*cells))
    assert list(read_metadata(table, NAMES)["v"].values()) == values
    assert list(read_metadata(table, NAMES, ["V:categories"])["v"].values()) == cells


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name;v\nc;1,200\n", "may mean 1200.0 or 1.2"),
        ("name,v\nc,01/02/2020\n", "may mean 2020-02-01 or 2020-01-02"),
        ("a b,1\nc,2\n", "first row of headings"),
        ("name,v,v\nc,1,2\n", "which all differ"),
        ('name,v\nc,"x\na b,y\n', "none closes it"),
        ("name,v\nc,\x1b[32mx\n", "not plain text"),
        ("name u v\nc Old World x\n", "use tabs or commas"),
    ],
)
def test_what_is_unclear_is_refused(text, message):
    with pytest.raises(DataError, match=message):
        read_metadata(saved(text), NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "a b\nc\n",
        '"a_b",\n"c",\n',
        "a b, c\n",
        "c a_b\n",
        "name\ta\na b\t1\nc\t2\n",
        '"","x"\n"1","a b"\n"2","c"\n',
    ],
)
def test_lists_of_names(text):
    assert {*read_names(saved(text), [*NAMES, "a", "d"])} - {"name", "x"} == {*NAMES}


def test_edit_takes_a_table(cli):
    table = saved("id,species\nrat,Rattus rattus\ncat,Felis catus\n")
    tree = cli(f"edit examples/mammals.nwk --keep {table} --rename {table}").out
    assert tree.count(",") == 1
    assert "'Felis catus'" in tree
