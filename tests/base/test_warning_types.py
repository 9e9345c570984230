import pickle

from seatrial.base.warnings import AboutConfig, Note, Outdated, Unknown, Warnings, note_in, without_cases
from seatrial.multicluster.warnings import FleetWarnings


def test_a_note_is_printed_as_one_and_read_back():
    warnings = FleetWarnings()
    for member in ("east", "west"):
        warnings.of(member).count(Note("files repeat"), "file", "a (1).csv")
    warnings.add("a fault")
    fault, note = pickle.loads(pickle.dumps(warnings)).texts()
    assert note == "note: east, west: files repeat (1 file: a (1).csv)"
    assert (note_in(fault), note_in(without_cases(note))) == (None, "east, west: files repeat")


def test_an_outdated_warning_stands_again_once_it_is_given_again():
    warnings = Warnings()
    with warnings.marking(AboutConfig):
        warnings.add("first")
        warnings.add(Unknown("second"))
    warnings.add("other")
    warnings.outdate(AboutConfig)
    assert warnings.texts(without=[Outdated]) == ["other"]
    warnings.add(AboutConfig("second"))
    assert warnings.texts(without=[Outdated]) == ["second", "other"]
    assert warnings.texts(Unknown) == ["second"]
