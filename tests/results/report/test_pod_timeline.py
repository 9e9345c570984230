from seatrial.results.report.charts import pod_timeline
from tests.support.ledgers import Story, nanoseconds


def timeline(story, end):
    return pod_timeline(story.ledger.pods, 0, nanoseconds(end))


def test_each_pod_is_in_one_state_at_a_time():
    story = Story().pod("late", 10, node="a", scheduled=100, started=150, finished=300)
    story.pod("came-bound", node="a", started=0).pod("gave-up", 50, finished=200)
    counts = timeline(story, 400)["counts"]
    states = [[each[second] for each in counts] for second in (0, 60, 100, 150, 200, 399)]
    assert states == [[0, 0, 1], [2, 0, 1], [1, 1, 1], [1, 0, 2], [0, 0, 2], [0, 0, 1]]


def test_a_crowd_is_sampled_but_a_brief_queue_in_it_is_still_counted():
    story = Story()
    for number in range(1000):
        story.pod(f"pod-{number}", 500_000, node="a", scheduled=500_001, started=500_001, finished=500_002)
    drawn = timeline(story, 1_000_000)
    assert [max(each) for each in drawn["counts"]] == [1000, 0, 1000]
    assert [drawn["lives"][0][0], drawn["lives"][-1][0], len(drawn["lives"])] == ["shop/pod-0", "shop/pod-999", 120]
    assert "120 of the 1,000 pods" in story.result(1_000_000).report_html()


def test_a_note_is_not_counted_among_the_reports_warnings():
    page = Story().result(warnings=("note: <b>.csv is read\ncpu: <i>", "odd")).report_html()
    assert "<summary>1 warning</summary>" in page
    assert "<h3>&lt;b&gt;.csv is read</h3><ul><li>cpu: &lt;i&gt;</li>" in page
