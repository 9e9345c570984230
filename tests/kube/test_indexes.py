from hypothesis import given
from hypothesis import strategies as st

from seatrial.kube.indexes import Indexes

SOME = st.lists(st.integers(0, 30))


def indexes(numbers):
    made = Indexes()
    for number in numbers:
        made.add(number)
    return made


def test_three_or_more_in_a_row_are_written_as_a_range():
    assert str(indexes([7, 1, 5, 3, 4, 8])) == "1,3-5,7,8"


@given(SOME, SOME)
def test_indexes_behave_as_a_set_and_survive_being_written(ours, theirs):
    read = Indexes(str(indexes(ours)))
    assert {number for number in range(31) if number in read} == set(ours)
    assert read.count == indexes(ours).count == len(set(ours))
    assert read.count_shared(indexes(theirs)) == len(set(ours) & set(theirs))
