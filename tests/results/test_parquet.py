import pytest

from seatrial import InputError, Result
from tests.support.ledgers import Story

parquet = pytest.importorskip("arro3.io")


def rows(path):
    return parquet.read_parquet(str(path)).read_all().to_struct_array().to_pylist()


def busy():
    story = Story().offer(0, "a", {"cpu": 4000, "memory": 2**60 + 1}).request(1.5, "a", {"cpu": 500})
    return story.pod("=web", node="a", scheduled=1.5).pod("waiting").result(end=10)


@pytest.mark.parametrize("result", [busy(), Story().result()])
@pytest.mark.parametrize("every", [None, "4s"])
def test_parquet_holds_the_same_rows_as_the_result(result, every, tmp_path):
    result.write(tmp_path, every, format="parquet")
    assert rows(tmp_path / "pods.parquet") == result.pods
    assert rows(tmp_path / "allocation.parquet") == (result.allocation_every(every) if every else result.allocation)


def test_a_change_of_format_leaves_no_table_of_the_earlier_run(tmp_path):
    for table_format in ("csv", "parquet", "parquet", "csv"):
        busy().write(tmp_path, format=table_format)
        assert sorted(path.suffix for path in tmp_path.glob("[pa]*")) == [f".{table_format}"] * 2


def test_a_users_own_parquet_file_is_neither_replaced_nor_removed(tmp_path):
    busy().write(tmp_path / "ours", format="parquet")
    busy().write(tmp_path)
    parquet.write_parquet(parquet.read_parquet(str(tmp_path / "ours/pods.parquet")), str(tmp_path / "pods.parquet"))
    with pytest.raises(InputError, match="will not overwrite"):
        Result.check_write(tmp_path, format="parquet")
    busy().write(tmp_path)
    assert (tmp_path / "pods.parquet").exists()
