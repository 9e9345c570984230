"""Plays the Stages of one kind: each write of an object draws a matching Stage, which acts after its delay."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from seatrial.base.errors import InputError, LimitError
from seatrial.base.limits import STAGE_DESCENDANTS, STAGE_FAST_STEPS, STAGE_REPEATS, STAGE_STEPS
from seatrial.base.warnings import IfOpenEnded
from seatrial.controllers.stages import checks, loops, stalls, writes
from seatrial.controllers.stages.eval_context import Addresses, EvalContext
from seatrial.controllers.stages.stage import Stage, candidates
from seatrial.controllers.stages.state import ObjectStageState, PendingStage, StageContext, StageCounts
from seatrial.kube.kinds import kind_of
from seatrial.kube.node_health import is_down
from seatrial.kube.objects import Obj, annotations_of, edited, key_of
from seatrial.kube.pods import RECORDED_DELETION, RUN_FOR, is_finished, phase_of
from seatrial.kube.resources import qos_class
from seatrial.kube.schema import described
from seatrial.kube.times import SECOND
from seatrial.kube.workloads import RECURRING, is_recorded
from seatrial.sim.ports import ConflictError, UnavailableError
from seatrial.sim.reconciler import Reconciler

_LONGEST_BACKOFF = 32 * 60 * SECOND
_CUT_SHORT = (
    "Stages ended recorded pods that the sources never show finishing, and nothing replaces those; to keep their load, "
    "give the Stage the term {key: '.metadata.annotations[\"seatrial.io/recorded\"]', operator: DoesNotExist}"
)


class StageController(Reconciler):
    def __init__(self, theatre: StageContext, kind: str) -> None:
        super().__init__(theatre.cluster, theatre.clock)
        self._theatre = theatre
        self._report = theatre.reporter.report
        self._kind = kind
        self._stages: Sequence[Stage] = ()
        self._unmatched: dict[str, Stage] = {}
        self._leading_on: set[str] = set()
        """Stages that have been seen not to match their own result."""
        self._tracks: dict[str, ObjectStageState] = {}
        self._reads_qos = False
        self._playing: ObjectStageState | None = None
        self._count = self._repeats = self._fast_steps = 0
        self._read_annotations, self._read_labels = checks.keys_read(())
        theatre.cluster.watch(kind, self._on_object)

    def cast(self, stages: Sequence[Stage]) -> None:
        """As in KWOK, a kind's first Stage sees all its objects, and a later one only those written from then on."""
        before, self._stages = self._stages, stages
        self._read_annotations, self._read_labels = checks.keys_read(stages)
        self._reads_qos = self._kind == "Pod" and any(stage.reads_qos for stage in stages)
        added = [stage for stage in stages if stage not in before]
        kept = [stage for stage in self._unmatched.values() if stage in stages]
        self._unmatched = {stage.name: stage for stage in kept + added if not any(checks.of_stage(stage))}
        self._leading_on -= {stage.name for stage in added}
        if not stages:
            for key in list(self._tracks):
                self._forget(key)
        elif not before:
            for key, obj in self.cluster.all(self._kind).items():
                self._on_object(key, None, obj)
        elif list(before) != list(stages):
            for key, track in self._tracks.items():
                self._meet_new_cast(key, track, added)

    def reconcile(self, key: str) -> None:
        track = self._tracks.get(key)
        if track is None:
            return
        pending = track.pending
        if pending and not pending.idle_period and pending.due <= self.clock.now:
            self._playing = track
            self._play(key, track, pending)
            self._playing = None
            self._check_outcome(key, track, pending)
        if track.written and self._tracks.get(key) is track:
            track.written = False
            self._match(key, track, self._served(self.cluster.all(self._kind)[key]))

    def _match(self, key: str, track: ObjectStageState, obj: Obj) -> None:
        if not track.turns:
            self._check_keys(obj)
        around = self._surroundings(track)
        choices, seen = self._reported_choices(obj, around), obj
        # KWOK matches after each step's write too, and the last match stands.
        between, track.between = list(track.between), ()
        while between and not choices:
            seen = self._served(between.pop())
            choices = self._reported_choices(seen, around)
        if choices:
            self._schedule(key, track, seen, choices, around)
        elif track.pending and RUN_FOR in annotations_of(obj) and is_finished(obj):
            track.pending = None  # Its own run time has ended it.
            self.clock.cancel_timer(self, key)
        elif track.pending:
            self._resume_beat(key, track.pending)
        else:
            self._check_stall(obj, around)
        if self._unmatched and not choices:
            for stage, text in list(stalls.near_misses(self._unmatched.values(), obj, around)):
                self._report(stage.written, text)

    def _served(self, obj: Obj) -> Obj:
        obj = writes.as_served(obj, self._kind)
        if self._reads_qos and "qosClass" not in obj["status"]:
            return edited(obj, "status", qosClass=qos_class(obj["spec"]))
        return obj

    def _reported_choices(self, obj: Obj, around: EvalContext) -> list[tuple[Stage, int]]:
        try:
            choices = self._choices(obj, around)
        except InputError as error:
            self._report(obj, f"a Stage's expression failed, so no Stage was chosen; guard it with has(): {error}")
            return []
        if around.doubt:
            self._report(obj, checks.UNCERTAIN_NUMBER, f"`{around.doubt[:120]}`")
        return choices

    def _choices(self, obj: Obj, around: EvalContext) -> list[tuple[Stage, int]]:
        matched = [stage for stage in self._stages if stage.matches(obj, around)]
        return candidates(matched, obj, around, partial(self._report, obj))

    def _schedule(
        self, key: str, track: ObjectStageState, obj: Obj, choices: list[tuple[Stage, int]], around: EvalContext
    ) -> None:
        stage = _drawn(choices, around)
        for each, _ in choices:
            self._unmatched.pop(each.name, None)
        try:
            least, most = stage.delay(obj, around, partial(self._report, obj))
        except InputError as error:
            self._report(obj, f"Stage {stage.name} acts at once, since its delay {error}")
            least = most = 0
        wait = max(least + (around.below(most - least) if most > least else 0), 0)
        pending = track.pending = PendingStage(stage, obj, self.clock.now + wait)
        if track.played[-1:] == (stage.name,):
            self._leading_on.discard(stage.name)
        rivals = [each for each, _ in choices]
        beat = wait > 0 and self._is_beat(pending, rivals, around)
        if beat and all(each.steady_terms for each in self._stages):
            self._check_stall(obj, around)
        if len(rivals) > 1 and not beat:
            self._check_rivals(obj, rivals, around)
        if pending.idle_period:
            self.clock.cancel_timer(self, key)
        elif wait:
            endless = beat or self._is_endless(track, pending, only_choice=len(choices) == 1)
            track.effort.looping = endless
            self.clock.set_timer(self, key, pending.due, periodic=endless or RECURRING in annotations_of(obj))
        else:
            self.clock.cancel_timer(self, key)
            self.wake(key)

    def _is_beat(self, pending: PendingStage, rivals: list[Stage], around: EvalContext) -> bool:
        """Whether these Stages repeat for ever to no effect that others see. Marks one that can be skipped as idle."""
        if any(stage.name in self._leading_on or not stage.steady_templates for stage in rivals):
            return False
        obj, idle = pending.seen, True
        for stage in rivals:
            if (after := self._repeating(stage, rivals, obj, replace(around, now=pending.due))) is None:
                return False
            if (state := loops.timeless(after)) != loops.timeless(obj):
                idle = False
                again = self._repeating(stage, rivals, after, replace(around, now=pending.due + SECOND))
                if again is None or loops.timeless(again) != state or loops.outline(after) != loops.outline(obj):
                    return False
        if idle and all(each.steady_terms for each in self._stages):
            pending.idle_period = pending.due - self.clock.now
        elif idle:
            text = "selectors that read the clock are tried at each heartbeat, and those do not extend the run"
            self._report(pending.stage.written, IfOpenEnded(f"{text}; give --until"))
        return True

    def _repeating(self, stage: Stage, rivals: list[Stage], obj: Obj, then: EvalContext) -> Obj | None:
        """What the Stage would make of the object then, if that would leave the same choices."""
        after = self._rehearse(stage, obj, replace(then))
        around = replace(then, now=self.clock.now)
        try:
            if after and [each for each, _ in self._choices(after, replace(around))] == rivals:
                return after
            if after is None or not stage.matches(after, around):
                self._leading_on.add(stage.name)
        except InputError:
            pass  # It is reported if it really happens.
        return None

    def _rehearse(self, stage: Stage, obj: Obj, around: EvalContext) -> Obj | None:
        if not stage.only_patches:
            return None
        after, around.addresses = obj, Addresses(self.cluster)
        try:
            for step in stage.steps:
                if "finalizers" in step:
                    after = writes.with_finalizers(after, obj, step["finalizers"])
                if "patch" in step:
                    after = self._patched(step["patch"], after, obj, around)
        except InputError:
            return None
        return self._served(after)

    def _is_endless(self, track: ObjectStageState, pending: PendingStage, *, only_choice: bool) -> bool:
        circles = False
        if not only_choice or not all(stage.steady_terms and stage.steady_templates for stage in self._stages):
            track.states = ()
        elif pending.stage.name in track.played:
            state = loops.timeless(pending.seen)
            circles = state in track.states
            track.states = (*track.states[-32:], state)
        repeats = track.effort.repeats
        if (
            circles
            or repeats > STAGE_REPEATS.most
            or (repeats and self._repeats > STAGE_REPEATS.most * loops.REPEATERS)
        ):
            text = "Stages go round in a loop, which does not extend the run; give --until, or end it in a selector"
            self._report(pending.seen, IfOpenEnded(text), f"Stage {pending.stage.name}")
            return True
        return False

    def _resume_beat(self, key: str, pending: PendingStage) -> None:
        """KWOK plays a pending Stage even when it no longer matches, and now a skipped beat would change something."""
        if period := pending.idle_period:
            pending.due += max(-((pending.due - self.clock.now) // period), 0) * period
            pending.idle_period = 0
            self.clock.set_timer(self, key, pending.due, periodic=True)

    def _play(self, key: str, track: ObjectStageState, pending: PendingStage) -> None:
        stage = pending.stage
        try:
            self._count_step(track, pending)
            around = self._surroundings(track)
            while pending.step < len(stage.steps) and self._take(key, track, pending, around):
                pending.step += 1
        except UnavailableError:
            pending.due = self.clock.now + min(SECOND << pending.retries, _LONGEST_BACKOFF)
            pending.retries += 1
            self.clock.set_timer(self, key, pending.due)
            return
        except (ConflictError, LimitError):
            raise
        except InputError as error:
            self._report(pending.seen, f"Stage {stage.name} was dropped", str(error))
        track.pending = None
        self.clock.cancel_timer(self, key)

    def _count_step(self, track: ObjectStageState, pending: PendingStage) -> None:
        effort, name = track.effort, pending.stage.name
        effort.steps_at_once = effort.steps_at_once + 1 if effort.instant == self.clock.now else 1
        effort.instant = self.clock.now
        if name in track.played or effort.generation:
            effort.repeats += 1
            self._repeats += 1
        if name not in track.played:
            track.played += (name,)
        if effort.steps_at_once > STAGE_STEPS.most:
            excess = f"Stage {name} takes {described(pending.seen)} past {STAGE_STEPS} steps at one instant"
            raise STAGE_STEPS.refusal(excess, "give the loop a delay or an end")
        if effort.looping:
            self._check_pace(effort, pending)

    def _check_pace(self, effort: StageCounts, pending: PendingStage) -> None:
        """A loop of milliseconds would take hours to reach a late `--until`, or the end of long sources."""
        if (paced := loops.paced_after_step(effort.paced, self.clock.now)) is not None:
            effort.paced = paced
            return
        self._fast_steps += 1
        if self._fast_steps > STAGE_FAST_STEPS.most:
            loop = f"Stage {pending.stage.name} keeps {described(pending.seen)} in a loop"
            excess = f"over {STAGE_FAST_STEPS} steps came faster than {loops.USUAL_STEPS_PER_SECOND} a second"
            raise STAGE_FAST_STEPS.refusal(f"{loop}, and {excess}", "give the loop a longer delay")

    def _take(self, key: str, track: ObjectStageState, pending: PendingStage, around: EvalContext) -> bool:
        """Take one step. False if the object is no more. Events are not kept."""
        step = pending.stage.steps[pending.step]
        if "finalizers" in step and (current := self.cluster.get(self._kind, key)):
            self._write(current, writes.with_finalizers(current, pending.seen, step["finalizers"]))
        if step.get("delete"):
            self.cluster.delete(self._kind, key, 0)
            return False
        if "patch" in step and (current := self.cluster.get(self._kind, key)):
            try:
                self._write(current, self._patched(step["patch"], current, pending.seen, around))
            except writes.IgnoredError as error:
                self._report(current, f"a step of Stage {pending.stage.name} has no effect", str(error))
        if "apply" in step:
            self._apply(track, step["apply"], pending.seen, around)
        return True

    def _patched(self, spec: Obj, current: Obj, seen: Obj, around: EvalContext) -> Obj:
        style, body = writes.patch_of(spec, self._kind, seen, around)
        if current is not seen and not writes.would_change(seen, style, body):
            return current
        return writes.patched(self.cluster, current, style, body, spec.get("subresource", ""))

    def _apply(self, track: ObjectStageState, spec: Obj, seen: Obj, around: EvalContext) -> None:
        theatre = self._theatre
        obj = writes.object_to_apply(self.cluster, spec, self._kind, seen, around)
        identity = kind_of(obj), key_of(obj)
        if self.cluster.get(*identity) is None:
            theatre.descendants += track.effort.generation >= loops.USUAL_GENERATIONS
            if theatre.descendants > STAGE_DESCENDANTS.most:
                excess = f"long chains of Stages apply over {STAGE_DESCENDANTS} objects, as for {described(seen)}"
                raise STAGE_DESCENDANTS.refusal(excess, "end them sooner")
            theatre.legacies[identity] = replace(track.effort, generation=track.effort.generation + 1)
        target = *identity, spec.get("subresource", "")
        if owned := writes.apply(self.cluster, spec, obj, theatre.applied.pop(target, frozenset())):
            theatre.applied[target] = owned

    def _write(self, current: Obj, new: Obj) -> None:
        if new is not current and not (self._kind == "Pod" and _overrules(current, new)):
            self.cluster.update(current, new)
            if self._kind == "Pod" and is_finished(new) and not is_finished(current) and is_recorded(current):
                self._report(current, _CUT_SHORT)

    def _surroundings(self, track: ObjectStageState) -> EvalContext:
        theatre = self._theatre
        track.turns += 1
        purpose = f"stage/{self._kind}/{track.turns}"
        return EvalContext(self.clock.now, theatre.started, theatre.addresses, theatre.seed, purpose, track.number)

    def _check_keys(self, obj: Obj) -> None:
        if self._kind in writes.TYPED and not is_recorded(obj):
            for mistake in checks.of_keys(obj["metadata"], self._read_annotations, self._read_labels):
                self._report(obj, *mistake)

    def _check_outcome(self, key: str, track: ObjectStageState, played: PendingStage) -> None:
        obj = self.cluster.get(self._kind, key)
        if obj and track.failed_at == self.clock.now and not is_down(obj):
            text = f"Stage {played.stage.name} makes a failed node Ready again at once, as in KWOK"
            self._report(obj, f"{text}; fail it with a Stage, such as kustomize/stage/node/chaos")
        track.failed_at = None
        if obj and not track.written and not track.pending and played.stage.only_patches:
            self._check_stall(obj, EvalContext(self.clock.now, 0, self._theatre.addresses, 0, "", 0))

    def _check_stall(self, obj: Obj, around: EvalContext) -> None:
        for mistake in stalls.of_object(obj, self._kind, self._stages, around):
            self._report(obj, *mistake)

    def _check_rivals(self, obj: Obj, rivals: list[Stage], around: EvalContext) -> None:
        for stage in (stage for stage in rivals if stage.name not in self._leading_on):
            after = self._rehearse(stage, obj, replace(around, now=around.now + SECOND))
            try:
                again = after is not None and stage.matches(after, replace(around))
            except InputError:
                again = False
            if not again:
                self._leading_on.add(stage.name)
                continue
            self._report(obj, checks.rivalry(stage, rivals))

    def _meet_new_cast(self, key: str, track: ObjectStageState, added: list[Stage]) -> None:
        if track.pending and track.pending.idle_period:
            self._resume_beat(key, track.pending)
        elif not track.written and not track.pending:
            obj = self._served(self.cluster.all(self._kind)[key])
            around = EvalContext(self.clock.now, 0, self._theatre.addresses, 0, "", 0)
            for stage in stalls.matching(added, obj, around):
                text = f"Stage {stage.name} came after objects that it matches, and as in KWOK sees them only once"
                self._report(obj, f"{text} they change; create it earlier")

    def _on_object(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if not self._stages:
            return
        if new is None or (self._kind == "Pod" and not _is_for_stages(new)):
            self._forget(key)
        elif old is None or new["metadata"] != old["metadata"] or new != old:
            track = self._tracks.get(key) or self._begin(key)
            if track.written and track is self._playing and old:
                track.between += (old,)
            track.written = True
            self.wake(key)
            if self._kind == "Node" and old and is_down(new) and not is_down(old):
                track.failed_at = self.clock.now

    def _begin(self, key: str) -> ObjectStageState:
        number = self._theatre.arrivals.number(key) if self._kind == "Pod" else self._count
        self._count += 1
        track = self._tracks[key] = ObjectStageState(
            number, self._theatre.legacies.pop((self._kind, key), StageCounts())
        )
        return track

    def _forget(self, key: str) -> None:
        if self._tracks.pop(key, None):
            self.clock.cancel_timer(self, key)


def _drawn(choices: list[tuple[Stage, int]], around: EvalContext) -> Stage:
    point = around.below(sum(share for _, share in choices)) if len(choices) > 1 else 0
    for stage, share in choices:
        point -= share
        if point < 0:
            return stage
    raise AssertionError


def _is_for_stages(pod: Obj) -> bool:
    return "nodeName" in pod["spec"] and RECORDED_DELETION not in pod["metadata"].get("finalizers", ())


def _overrules(pod: Obj, new: Obj) -> bool:
    """Whether the write would revive a pod, or end one whose run time is set."""
    if is_finished(pod):
        return phase_of(new) != phase_of(pod)
    return RUN_FOR in annotations_of(pod) and is_finished(new) and (is_recorded(pod) or phase_of(new) == "Succeeded")
