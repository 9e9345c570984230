"""Plays the Stages of one kind: each write of an object draws a matching Stage, which acts after its delay.

Mirrors KWOK's pkg/kwok/controllers/stage_controller.go.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from seatrial.base.errors import InputError, LimitError
from seatrial.base.limits import STAGE_DESCENDANTS, STAGE_FAST_STEPS, STAGE_REPEATS, STAGE_STEPS
from seatrial.base.warnings import IfOpenEnded
from seatrial.controllers.stages import checks, loops, writes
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
    def __init__(self, shared: StageContext, kind: str) -> None:
        super().__init__(shared.cluster, shared.clock)
        self._shared = shared
        self._report = shared.reporter.report
        self._kind = kind
        self._stages: Sequence[Stage] = ()
        self._unmatched: dict[str, Stage] = {}
        self._leading_on: set[str] = set()
        """Stages that have been seen not to match their own result."""
        self._states: dict[str, ObjectStageState] = {}
        self._reads_qos = False
        self._playing: ObjectStageState | None = None
        self._count = self._repeats = self._fast_steps = 0
        self._read_annotations, self._read_labels = checks.keys_read(())
        shared.cluster.watch(kind, self._on_object)

    def set_stages(self, stages: Sequence[Stage]) -> None:
        """As in KWOK, a kind's first Stage sees all its objects, and a later one only those written from then on."""
        before, self._stages = self._stages, stages
        self._read_annotations, self._read_labels = checks.keys_read(stages)
        self._reads_qos = self._kind == "Pod" and any(stage.reads_qos for stage in stages)
        added = [stage for stage in stages if stage not in before]
        kept = [stage for stage in self._unmatched.values() if stage in stages]
        self._unmatched = {stage.name: stage for stage in kept + added if not any(checks.of_stage(stage))}
        self._leading_on -= {stage.name for stage in added}
        if not stages:
            for key in list(self._states):
                self._forget(key)
        elif not before:
            for key, obj in self.cluster.all(self._kind).items():
                self._on_object(key, None, obj)
        elif list(before) != list(stages):
            for key, state in self._states.items():
                self._note_new_stages(key, state, added)

    def reconcile(self, key: str) -> None:
        state = self._states.get(key)
        if state is None:
            return
        pending = state.pending
        if pending and not pending.idle_period and pending.due <= self.clock.now:
            self._playing = state
            self._play_stage(key, state, pending)
            self._playing = None
            self._check_outcome(key, state, pending)
        if state.written and self._states.get(key) is state:
            state.written = False
            self._match(key, state, self._served(self.cluster.all(self._kind)[key]))

    def _match(self, key: str, state: ObjectStageState, obj: Obj) -> None:
        if not state.turns:
            self._check_keys(obj)
        context = self._eval_context(state)
        choices, seen = self._reported_choices(obj, context), obj
        # KWOK matches after each step's write too, and the last match stands.
        between, state.between = list(state.between), ()
        while between and not choices:
            seen = self._served(between.pop())
            choices = self._reported_choices(seen, context)
        if choices:
            self._schedule(key, state, seen, choices, context)
        elif state.pending and RUN_FOR in annotations_of(obj) and is_finished(obj):
            state.pending = None  # Its own run time has ended it.
            self.clock.cancel_timer(self, key)
        elif state.pending:
            self._resume_heartbeat(key, state.pending)
        else:
            self._check_stall(obj, context)
        if self._unmatched and not choices:
            for stage, text in list(checks.near_misses(self._unmatched.values(), obj, context)):
                self._report(stage.written, text)

    def _served(self, obj: Obj) -> Obj:
        obj = writes.as_served(obj, self._kind)
        if self._reads_qos and "qosClass" not in obj["status"]:
            return edited(obj, "status", qosClass=qos_class(obj["spec"]))
        return obj

    def _reported_choices(self, obj: Obj, context: EvalContext) -> list[tuple[Stage, int]]:
        try:
            choices = self._choices(obj, context)
        except InputError as error:
            self._report(obj, f"a Stage's expression failed, so no Stage was chosen; guard it with has(): {error}")
            return []
        if context.doubt:
            self._report(obj, checks.UNCERTAIN_NUMBER, f"`{context.doubt[:120]}`")
        return choices

    def _choices(self, obj: Obj, context: EvalContext) -> list[tuple[Stage, int]]:
        matched = [stage for stage in self._stages if stage.matches(obj, context)]
        return candidates(matched, obj, context, partial(self._report, obj))

    def _schedule(
        self, key: str, state: ObjectStageState, obj: Obj, choices: list[tuple[Stage, int]], context: EvalContext
    ) -> None:
        stage = _drawn(choices, context)
        for each, _ in choices:
            self._unmatched.pop(each.name, None)
        try:
            least, most = stage.delay(obj, context, partial(self._report, obj))
        except InputError as error:
            self._report(obj, f"Stage {stage.name} acts at once, since its delay {error}")
            least = most = 0
        wait = max(least + (context.below(most - least) if most > least else 0), 0)
        pending = state.pending = PendingStage(stage, obj, self.clock.now + wait)
        if state.played[-1:] == (stage.name,):
            self._leading_on.discard(stage.name)
        rivals = [each for each, _ in choices]
        is_heartbeat = wait > 0 and self._is_heartbeat(pending, rivals, context)
        if is_heartbeat and all(each.steady_terms for each in self._stages):
            self._check_stall(obj, context)
        if len(rivals) > 1 and not is_heartbeat:
            self._check_rivals(obj, rivals, context)
        if pending.idle_period:
            self.clock.cancel_timer(self, key)
        elif wait:
            endless = is_heartbeat or self._is_endless(state, pending, only_choice=len(choices) == 1)
            state.counts.looping = endless
            self.clock.set_timer(self, key, pending.due, periodic=endless or RECURRING in annotations_of(obj))
        else:
            self.clock.cancel_timer(self, key)
            self.wake(key)

    def _is_heartbeat(self, pending: PendingStage, rivals: list[Stage], context: EvalContext) -> bool:
        """Whether these Stages repeat for ever to no effect that others see. Marks one that can be skipped as idle."""
        if any(stage.name in self._leading_on or not stage.steady_templates for stage in rivals):
            return False
        obj, idle = pending.seen, True
        for stage in rivals:
            if (after := self._repeating(stage, rivals, obj, replace(context, now=pending.due))) is None:
                return False
            if (outcome := loops.timeless(after)) != loops.timeless(obj):
                idle = False
                again = self._repeating(stage, rivals, after, replace(context, now=pending.due + SECOND))
                if again is None or loops.timeless(again) != outcome or loops.outline(after) != loops.outline(obj):
                    return False
        if idle and all(each.steady_terms for each in self._stages):
            pending.idle_period = pending.due - self.clock.now
        elif idle:
            text = "selectors that read the clock are tried at each heartbeat, and those do not extend the run"
            self._report(pending.stage.written, IfOpenEnded(f"{text}; give --until"))
        return True

    def _repeating(self, stage: Stage, rivals: list[Stage], obj: Obj, then: EvalContext) -> Obj | None:
        """What the Stage would make of the object then, if that would leave the same choices."""
        after = self._dry_run(stage, obj, replace(then))
        context = replace(then, now=self.clock.now)
        try:
            if after and [each for each, _ in self._choices(after, replace(context))] == rivals:
                return after
            if after is None or not stage.matches(after, context):
                self._leading_on.add(stage.name)
        except InputError:
            pass  # It is reported if it really happens.
        return None

    def _dry_run(self, stage: Stage, obj: Obj, context: EvalContext) -> Obj | None:
        if not stage.only_patches:
            return None
        after, context.addresses = obj, Addresses(self.cluster)
        try:
            for step in stage.steps:
                if "finalizers" in step:
                    after = writes.with_finalizers(after, obj, step["finalizers"])
                if "patch" in step:
                    after = self._patched(step["patch"], after, obj, context)
        except InputError:
            return None
        return self._served(after)

    def _is_endless(self, state: ObjectStageState, pending: PendingStage, *, only_choice: bool) -> bool:
        circles = False
        if not only_choice or not all(stage.steady_terms and stage.steady_templates for stage in self._stages):
            state.states = ()
        elif pending.stage.name in state.played:
            seen = loops.timeless(pending.seen)
            circles = seen in state.states
            state.states = (*state.states[-32:], seen)
        repeats = state.counts.repeats
        if (
            circles
            or repeats > STAGE_REPEATS.most
            or (repeats and self._repeats > STAGE_REPEATS.most * loops.REPEATERS)
        ):
            text = "Stages go round in a loop, which does not extend the run; give --until, or end it in a selector"
            self._report(pending.seen, IfOpenEnded(text), f"Stage {pending.stage.name}")
            return True
        return False

    def _resume_heartbeat(self, key: str, pending: PendingStage) -> None:
        """KWOK plays a pending Stage even when it no longer matches, and now a skipped heartbeat would matter."""
        if period := pending.idle_period:
            pending.due += max(-((pending.due - self.clock.now) // period), 0) * period
            pending.idle_period = 0
            self.clock.set_timer(self, key, pending.due, periodic=True)

    def _play_stage(self, key: str, state: ObjectStageState, pending: PendingStage) -> None:
        stage = pending.stage
        try:
            self._count_step(state, pending)
            context = self._eval_context(state)
            while pending.step < len(stage.steps) and self._take(key, state, pending, context):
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
        state.pending = None
        self.clock.cancel_timer(self, key)

    def _count_step(self, state: ObjectStageState, pending: PendingStage) -> None:
        counts, name = state.counts, pending.stage.name
        counts.steps_at_once = counts.steps_at_once + 1 if counts.instant == self.clock.now else 1
        counts.instant = self.clock.now
        if name in state.played or counts.generation:
            counts.repeats += 1
            self._repeats += 1
        if name not in state.played:
            state.played += (name,)
        if counts.steps_at_once > STAGE_STEPS.most:
            excess = f"Stage {name} takes {described(pending.seen)} past {STAGE_STEPS} steps at one instant"
            raise STAGE_STEPS.refusal(excess, "give the loop a delay or an end")
        if counts.looping:
            self._check_pace(counts, pending)

    def _check_pace(self, counts: StageCounts, pending: PendingStage) -> None:
        """A loop of milliseconds would take hours to reach a late `--until`, or the end of long sources."""
        if (paced := loops.paced_after_step(counts.paced, self.clock.now)) is not None:
            counts.paced = paced
            return
        self._fast_steps += 1
        if self._fast_steps > STAGE_FAST_STEPS.most:
            loop = f"Stage {pending.stage.name} keeps {described(pending.seen)} in a loop"
            excess = f"over {STAGE_FAST_STEPS} steps came faster than {loops.USUAL_STEPS_PER_SECOND} a second"
            raise STAGE_FAST_STEPS.refusal(f"{loop}, and {excess}", "give the loop a longer delay")

    def _take(self, key: str, state: ObjectStageState, pending: PendingStage, context: EvalContext) -> bool:
        """Take one step. False if the object is no more. Events are not kept."""
        step = pending.stage.steps[pending.step]
        if "finalizers" in step and (current := self.cluster.get(self._kind, key)):
            self._write(current, writes.with_finalizers(current, pending.seen, step["finalizers"]))
        if step.get("delete"):
            self.cluster.delete(self._kind, key, 0)
            return False
        if "patch" in step and (current := self.cluster.get(self._kind, key)):
            try:
                self._write(current, self._patched(step["patch"], current, pending.seen, context))
            except writes.IgnoredError as error:
                self._report(current, f"a step of Stage {pending.stage.name} has no effect", str(error))
        if "apply" in step:
            self._apply(state, step["apply"], pending.seen, context)
        return True

    def _patched(self, spec: Obj, current: Obj, seen: Obj, context: EvalContext) -> Obj:
        style, body = writes.patch_of(spec, self._kind, seen, context)
        if current is not seen and not writes.would_change(seen, style, body):
            return current
        return writes.patched(self.cluster, current, style, body, spec.get("subresource", ""))

    def _apply(self, state: ObjectStageState, spec: Obj, seen: Obj, context: EvalContext) -> None:
        shared = self._shared
        obj = writes.object_to_apply(self.cluster, spec, self._kind, seen, context)
        identity = kind_of(obj), key_of(obj)
        if self.cluster.get(*identity) is None:
            shared.descendants += state.counts.generation >= loops.USUAL_GENERATIONS
            if shared.descendants > STAGE_DESCENDANTS.most:
                excess = f"long chains of Stages apply over {STAGE_DESCENDANTS} objects, as for {described(seen)}"
                raise STAGE_DESCENDANTS.refusal(excess, "end them sooner")
            shared.inherited_counts[identity] = replace(state.counts, generation=state.counts.generation + 1)
        target = *identity, spec.get("subresource", "")
        if owned := writes.apply(self.cluster, spec, obj, shared.applied.pop(target, frozenset())):
            shared.applied[target] = owned

    def _write(self, current: Obj, new: Obj) -> None:
        if new is not current and not (self._kind == "Pod" and _overrules(current, new)):
            self.cluster.update(current, new)
            if self._kind == "Pod" and is_finished(new) and not is_finished(current) and is_recorded(current):
                self._report(current, _CUT_SHORT)

    def _eval_context(self, state: ObjectStageState) -> EvalContext:
        shared = self._shared
        state.turns += 1
        purpose = f"stage/{self._kind}/{state.turns}"
        return EvalContext(self.clock.now, shared.started, shared.addresses, shared.seed, purpose, state.number)

    def _check_keys(self, obj: Obj) -> None:
        if self._kind in writes.TYPED and not is_recorded(obj):
            for mistake in checks.of_keys(obj["metadata"], self._read_annotations, self._read_labels):
                self._report(obj, *mistake)

    def _check_outcome(self, key: str, state: ObjectStageState, played: PendingStage) -> None:
        obj = self.cluster.get(self._kind, key)
        if obj and state.failed_at == self.clock.now and not is_down(obj):
            text = f"Stage {played.stage.name} makes a failed node Ready again at once, as in KWOK"
            self._report(obj, f"{text}; fail it with a Stage, such as kustomize/stage/node/chaos")
        state.failed_at = None
        if obj and not state.written and not state.pending and played.stage.only_patches:
            self._check_stall(obj, EvalContext(self.clock.now, 0, self._shared.addresses, 0, "", 0))

    def _check_stall(self, obj: Obj, context: EvalContext) -> None:
        for mistake in checks.of_stalled(obj, self._kind, self._stages, context):
            self._report(obj, *mistake)

    def _check_rivals(self, obj: Obj, rivals: list[Stage], context: EvalContext) -> None:
        for stage in (stage for stage in rivals if stage.name not in self._leading_on):
            after = self._dry_run(stage, obj, replace(context, now=context.now + SECOND))
            try:
                again = after is not None and stage.matches(after, replace(context))
            except InputError:
                again = False
            if not again:
                self._leading_on.add(stage.name)
                continue
            self._report(obj, checks.rivalry(stage, rivals))

    def _note_new_stages(self, key: str, state: ObjectStageState, added: list[Stage]) -> None:
        if state.pending and state.pending.idle_period:
            self._resume_heartbeat(key, state.pending)
        elif not state.written and not state.pending:
            obj = self._served(self.cluster.all(self._kind)[key])
            context = EvalContext(self.clock.now, 0, self._shared.addresses, 0, "", 0)
            for stage in checks.matching(added, obj, context):
                text = f"Stage {stage.name} came after objects that it matches, and as in KWOK sees them only once"
                self._report(obj, f"{text} they change; create it earlier")

    def _on_object(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if not self._stages:
            return
        if new is None or (self._kind == "Pod" and not _is_for_stages(new)):
            self._forget(key)
        elif old is None or new["metadata"] != old["metadata"] or new != old:
            state = self._states.get(key) or self._begin(key)
            if state.written and state is self._playing and old:
                state.between += (old,)
            state.written = True
            self.wake(key)
            if self._kind == "Node" and old and is_down(new) and not is_down(old):
                state.failed_at = self.clock.now

    def _begin(self, key: str) -> ObjectStageState:
        number = self._shared.arrivals.number(key) if self._kind == "Pod" else self._count
        self._count += 1
        state = self._states[key] = ObjectStageState(
            number, self._shared.inherited_counts.pop((self._kind, key), StageCounts())
        )
        return state

    def _forget(self, key: str) -> None:
        if self._states.pop(key, None):
            self.clock.cancel_timer(self, key)


def _drawn(choices: list[tuple[Stage, int]], context: EvalContext) -> Stage:
    point = context.below(sum(share for _, share in choices)) if len(choices) > 1 else 0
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
