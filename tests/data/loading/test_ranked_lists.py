import polars as pl
import pytest

from placewalk import InputError
from placewalk.data.loading.ranked_lists import read_ranked

from support.tables import saved

EXPECTED = [("new", "exact", 0, 4, 1, "007"), ("new", "exact", 0, 4, 2, "NA")]


@pytest.mark.parametrize(
    "content",
    [
        "task,case,rank,venue\nnew,4,1,007\nnew,4,2,NA\n",
        "\ufeffMy lists;;;\r\nVenue ID;Task;Case;Rank\r\n007;New;4;1,0\r\n;;;\r\nNA; new ;4;2,0\r\n",
        "task\tcase\trank\tvenue\tscore\nnew\t4\t1\t007\t.5\nnew\t4\t2\tNA\t.4\n".encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert read_ranked(saved(tmp_path, content), "exact").rows() == EXPECTED


def test_a_frame_with_numbers_for_ids():
    frame = pl.DataFrame({"task": ["any"], "form": ["phone"], "fold": [1], "case": [4], "rank": [0], "venue": [7.0]})
    assert read_ranked(frame, "exact").rows() == [("any", "phone", 1, 4, 0, "7")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("task,case,venue\nnew,4,a\n", "no rank column.*Add it"),
        ("task,case,rank,venue\nnew,4,1,a\nnew,4,first,b\n", "line 3 does not fit"),
        ("task,case,rank,venue\nnew,3.5,1,a\n", "line 2 does not fit"),
        ("task,case,rank,venue\nnew,4,1,a\nnew,4,1,b\n", "line 3 repeats a rank"),
        ("task,case,rank,venue\nnew,4,1,a\nanyy,4,1,b\n", "line 3 has an unknown task. Give one of: any, new"),
        ("task,fold,case,rank,venue\nnew,1,4,1,a\n", "line 2 has an unknown fold"),
        ("task,case,rank,venue\nnew,4,1,\n", "line 2 does not fit"),
        ("task,case,rank,venue\nnew,4,1,a,b\n", "line 2 does not fit"),
    ],
)
def test_a_bad_row_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_ranked(saved(tmp_path, content), "exact", task=["any", "new"], fold=range(1))
