from seatrial.cli.text.explain import print_explanations

ENTRY = {
    "pod": "shop/web",
    "time": 12.5,
    "clock": None,
    "created": {"time": 0, "clock": None},
    "waited": 12.5,
    "node": None,
    "feasible": [],
    "best": [],
    "filters": {},
    "scores": {},
    "message": None,
    "nominated": None,
    "victims": [],
    "mode": "replay",
    "scheduler_config": None,
    "nodes": 3,
    "unchecked": 0,
    "notes": [],
    "recorded_node": None,
}
ATTEMPT = dict.fromkeys(("clock", "message", "node", "recorded_message", "trigger", "nominated")) | {"victims": []}
PLUGINS = ("TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread", "InterPodAffinity")
PLUGINS += ("NodeResourcesBalancedAllocation", "ImageLocality")


def shown(capsys, every_node=False, **fields):
    print_explanations([ENTRY | fields], new=False, every_node=every_node)
    return capsys.readouterr().out


def large_cluster():
    names = [f"gke-production-europe-west4-general-purpose-{number:04}" for number in range(5000)]
    scores = {name: dict.fromkeys(PLUGINS, 100 - number // 50) for number, name in enumerate(names[:500])}
    filters = {
        name: {"plugin": "TaintToleration", "reasons": [f"node(s) had untolerated taint {{team: {number % 40}}}"]}
        for number, name in enumerate(names[500:4500])
    }
    fields = {"node": names[499], "feasible": names[:500], "best": names[:50], "scores": scores, "filters": filters}
    return names, fields | {"nodes": 5000, "unchecked": 500, "mode": "as-recorded"}


def test_five_thousand_nodes_fit_a_screen_and_the_chosen_node_is_shown_however_low(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = shown(capsys, **large_cluster()[1])
    lines = text.splitlines()
    assert len(lines) < 50
    assert max(map(len, lines)) <= 80
    assert [line.split()[1][-4:] for line in lines if line.startswith("  * ...")] == ["0499"]
    for said in ("500 of the 4,500 nodes checked", "63 points behind", "3,000 for 30 other reasons", "493 more nodes"):
        assert said in " ".join(text.split())


def test_all_names_every_node_that_was_checked_in_full(capsys):
    names, fields = large_cluster()
    assert set(shown(capsys, every_node=True, **fields).replace(",", " ").split()) >= set(names[:4500])


def test_a_long_wait_keeps_its_beginning_and_the_event_that_ended_it(capsys):
    attempts = [
        ATTEMPT | {"time": time, "message": f"reason {time}.", "recorded_message": "theirs"} for time in range(40)
    ]
    attempts.append(ATTEMPT | {"time": 40, "node": "a", "trigger": "pod shop/old left a"})
    text = shown(capsys, node="a", feasible=["a"], attempts=attempts)
    for said in ("reason 0.", "recorded: theirs", "31 more attempts", "pod shop/old left a", "bound to a"):
        assert said in text
    assert "reason 20." not in text
    assert "reason 20." in shown(capsys, every_node=True, attempts=attempts)


def test_attempts_that_differ_only_in_their_counts_are_told_once(capsys):
    message = "0/9 nodes are available: {} Insufficient cpu. preemption: 0/9 nodes are available: 9 No victims."
    attempts = [
        ATTEMPT | {"time": time, "message": message.format(time), "recorded_message": message.format(9)}
        for time in range(1, 8)
    ]
    text = shown(capsys, attempts=attempts)
    assert text.count("Insufficient cpu") == 1
    assert "recorded: the same reasons, with other counts" in text
    assert "6 more attempts until 7s" in text
    assert "preemption" not in text
    assert shown(capsys, every_node=True, attempts=attempts).count("preemption:") == 14


def test_clock_times_have_their_date_only_where_a_wait_spans_days(capsys):
    created = {"time": 0, "clock": "2027-01-02T23:50:00Z"}
    attempts = [ATTEMPT | {"time": 60, "clock": "2027-01-02T23:51:00Z", "message": "full"}]
    text = shown(capsys, time=540, clock="2027-01-02T23:59:00Z", created=created, waited=540, attempts=attempts)
    for said in (
        "at 540s (2027-01-02T23:59:00Z).",
        "Created at 0s (2027-01-02T23:50:00Z), it waited 9m.",
        "60s (23:51:00Z)",
    ):
        assert said in text
    attempts.append(ATTEMPT | {"time": 660, "clock": "2027-01-03T00:01:00Z", "node": "a"})
    assert "660s (2027-01-03T00:01:00Z)" in shown(capsys, created=created, attempts=attempts)


def test_a_preemption_is_dated_by_its_attempt_and_not_by_the_binding(capsys):
    preemption = {"nominated": "a", "victims": ["batch/x"]}
    assert "Nominated to a at 2s" in shown(
        capsys, node="a", attempts=[ATTEMPT | preemption | {"time": 2}], **preemption
    )


def test_preemption_names_the_node_and_the_victims(capsys):
    text = shown(capsys, nominated="a", victims=["batch/x", "batch/y"])
    assert "Nominated to a at 12.5s, evicting 2 pods: batch/x, batch/y" in text


def test_escape_codes_in_any_field_are_spelled_out(capsys):
    odd = "a\x1b]0;title\x07\x9b2J\u202e"
    text = shown(
        capsys,
        **dict.fromkeys(("pod", "node", "message", "nominated", "scheduler_config"), odd),
        **{key: [odd] for key in ("feasible", "best", "victims", "notes")},
        scores={odd: {odd: 1}, "b": {odd: 0}},
        filters={odd: {"plugin": odd, "reasons": [odd]}},
        attempts=[ATTEMPT | {"time": 0, "message": odd, "trigger": odd, "recorded_message": odd + "!"}],
    )
    assert text.replace("\n", "").isprintable()
    assert r"a\x1b]0;title\x07" in text
