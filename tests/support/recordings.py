"""Recordings with notes, as the recorder writes them."""

from seatrial.kube.times import parse_time
from seatrial.sources.formats.recording.segments import segment_name
from tests.support.sources import at, event, json_lines, written


def snapshot(seconds, *objects, kinds=("Node", "Pod"), **notes):
    first, *rest = [event(seconds, obj) for obj in objects]
    noted = {"version": 1, "snapshot": {"objects": len(objects), "kinds": kinds}, **notes}
    return [{**first, "seatrial": noted}, *rest]


def segment(folder, *events):
    return written(folder / segment_name(parse_time(events[0]["time"])).removesuffix(".zst"), json_lines(*events))


def gap(since, until):
    return {"since": at(since), "until": at(until), "reason": "the recorder was not running"}
