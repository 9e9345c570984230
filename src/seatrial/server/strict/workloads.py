"""Rules for workloads, beyond those of admission."""

from seatrial.kube.validation import INT32_MAX
from seatrial.server.strict import metadata, pods, storage
from seatrial.server.strict.formats import KEY, LABEL
from seatrial.server.strict.places import Faults, FieldValue, distinct


def of_replicated(workload: FieldValue) -> Faults:
    """Any but a Job or a CronJob."""
    spec, kind = workload["spec"], workload["kind"].value
    yield from (metadata.of_labels if kind == "ReplicationController" else metadata.of_selector)(spec["selector"])
    claims = {each["metadata.name"].value: each for each in spec["volumeClaimTemplates"]}
    yield from _of_template(spec["template"], claims)
    yield from spec["template.spec.activeDeadlineSeconds"].refused("is only for pods and Jobs; remove it")
    for claim in claims.values():
        yield from LABEL.faults(claim["metadata.name"])
        yield from storage.of_claim_template(claim)
    if spec["serviceName"]:
        yield from LABEL.faults(spec["serviceName"])
    if kind == "DaemonSet":
        yield from spec["revisionHistoryLimit"].within(0, INT32_MAX)
    deadline = spec["progressDeadlineSeconds"]
    if kind == "Deployment" and (deadline.value if deadline.is_set else 600) <= (spec["minReadySeconds"].value or 0):
        yield (deadline if deadline.is_set else spec["minReadySeconds"]).fault(
            "must leave progressDeadlineSeconds above minReadySeconds"
        )
    shares = ["strategy.rollingUpdate.maxUnavailable"]
    shares += [f"updateStrategy.rollingUpdate.{name}" for name in ("maxUnavailable", "maxSurge") if kind == "DaemonSet"]
    for share in (spec[path] for path in shares):
        if isinstance(share.value, str) and int(share.value.removesuffix("%")) > 100:
            yield share.fault("cannot be over 100%")


def of_job(job: FieldValue) -> Faults:
    spec = job["spec"]
    yield from _of_job_spec(spec)
    if spec["manualSelector"]:
        yield from spec["selector"].required("manualSelector needs it")
    for key, label in spec["selector.matchLabels"].entries():
        if spec["template.metadata.labels"].entry(key).value != label.value and not key.endswith("controller-uid"):
            yield label.fault("does not match spec.template.metadata.labels; make them agree")
        elif not (spec["manualSelector"] or key.endswith(("controller-uid", "job-name"))):
            yield label.fault("needs manualSelector: true; it is simpler to leave the selector out")


def of_cron_job(cron_job: FieldValue) -> Faults:
    spec = cron_job["spec"]
    if "TZ" in (spec["schedule"].value or ""):
        yield spec["schedule"].fault("cannot name a time zone; use spec.timeZone")
    job = spec["jobTemplate.spec"]
    yield from _of_job_spec(job)
    for name in ("selector", "manualSelector"):
        if job[name].is_set and job[name].value is not False:
            yield job[name].fault("cannot be set in a CronJob; remove it")


def _of_job_spec(spec: FieldValue) -> Faults:
    yield from _of_template(spec["template"], {})
    yield from metadata.of_selector(spec["selector"])
    if spec["managedBy"] and "/" not in spec["managedBy"].value:
        yield spec["managedBy"].fault("must be a domain and a path, like example.com/controller")
    completions = spec["completions"].value
    if completions is not None:
        yield from spec["maxFailedIndexes"].within(0, completions)
        for rule in spec["successPolicy.rules"]:
            yield from rule["succeededCount"].within(0, completions)
    if spec["successPolicy"].is_set:
        yield from spec["successPolicy.rules"].required()
    names = [each["name"].value for part in ("containers", "initContainers") for each in spec["template.spec"][part]]
    for rule in spec["podFailurePolicy.rules"]:
        yield from _of_exit_codes(rule["onExitCodes"], names) if rule["onExitCodes"] else ()
        for condition in rule["onPodConditions"]:
            yield from KEY.faults(condition["type"])
            yield from condition["status"].among(["True", "False", "Unknown"])


def _of_exit_codes(codes: FieldValue, containers: list[str]) -> Faults:
    values = codes["values"]
    yield from codes["containerName"].among(containers)
    yield from values.required()
    yield from distinct(values)
    if values.value != sorted(values.value):
        yield values.fault("must be in rising order")
    if codes["operator"].value == "In" and 0 in values.value:
        yield values.fault("cannot have 0 with the operator In")


def _of_template(template: FieldValue, claims: dict[str, FieldValue]) -> Faults:
    yield from metadata.of_template(template["metadata"])
    if template["spec"]:
        yield from pods.of_spec(template["spec"], claims)
