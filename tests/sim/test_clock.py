from seatrial.sim.clock import VirtualClock


class Sleeper:
    def __init__(self):
        self.woken = []

    def wake(self, key):
        self.woken.append(key)


def test_timers_run_out_by_time_and_then_in_the_order_they_were_set():
    clock, sleeper = VirtualClock(0), Sleeper()
    for key, time in [("late", 9), ("b", 5), ("a", 5), ("moved", 1), ("cancelled", 2), ("moved", 7)]:
        clock.set_timer(sleeper, key, time)
    clock.cancel_timer(sleeper, "cancelled")
    assert clock.next_time() == 5
    clock.now = 8
    clock.wake_due()
    assert (sleeper.woken, clock.next_time()) == (["b", "a", "moved"], 9)


def test_periodic_timers_never_extend_a_run():
    clock, sleeper = VirtualClock(0), Sleeper()
    clock.set_timer(sleeper, "heartbeat", 10, periodic=True)
    assert not clock.has_work
    clock.set_timer(sleeper, "finish", 20)
    assert clock.has_work
