"""Scheduler configurations as users mistype them. The line that is wrong ends in `# here`."""

RIGHT = """\
# Packs nodes.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
parallelism: 16
percentageOfNodesToScore: 50
podInitialBackoffSeconds: 1
podMaxBackoffSeconds: 10
leaderElection:
  leaderElect: false
  leaseDuration: 15s
profiles:
- schedulerName: default-scheduler
  pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy: {type: LeastAllocated}
- schedulerName: packing
  percentageOfNodesToScore: 100
  plugins:
    multiPoint:
      enabled:
      - name: NodeResourcesFit
        weight: 5
      - name: NodeName
    filter:
      enabled:
      - name: NodePorts
    score:
      disabled:
      - name: NodeResourcesBalancedAllocation
      enabled:
      - name: ImageLocality
        weight: 2
      - {name: NodeAffinity, weight: 4}
  pluginConfig:
  - name: NodeResourcesFit
    args:
      ignoredResourceGroups:
      - example.com
      - example.org
      scoringStrategy:
        type: RequestedToCapacityRatio
        resources:
        - name: cpu
          weight: 3
        - name: memory
          weight: 7
        requestedToCapacityRatio:
          shape:
          - utilization: 0
            score: 0
          - utilization: 90
            score: 10
  - name: NodeResourcesBalancedAllocation
    args:
      resources: [
        {name: cpu, weight: 1},
        {name: example.com/gpu, weight: 1}]
  - name: InterPodAffinity
    args:
      kind: InterPodAffinityArgs
      apiVersion: kubescheduler.config.k8s.io/v1
      hardPodAffinityWeight: 1
  - name: DynamicResources
    args:
      filterTimeout: 5s
  - name: PodTopologySpread
    args:
      defaultingType: List
      defaultConstraints:
      - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
      - topologyKey: rack
        maxSkew: 2
        whenUnsatisfiable: DoNotSchedule
  - name: NodeAffinity
    args:
      addedAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - {key: pool, operator: Exists}
            - {key: zone, operator: In, values: [a]}
"""


def _with(right, wrong):
    """The first of these in the right configuration is replaced. The line of `wrong`'s end is the one that counts."""
    before, found, after = RIGHT.partition(right)
    assert found, right
    return before + wrong + after.replace("\n", "  # here\n", 1)


def marked_line(text):
    return text[: text.index("# here")].count("\n") + 1


# What our message says, and the text. kube-scheduler starts with none of them.
REFUSED = {
    "profile is not a field; did you mean profiles?": _with("profiles:", "profile:"),
    "did you mean scoringStrategy?": _with("example.org\n      scoringStrategy", "example.org\n      scoringStratgy"),
    "podMaxBackoffSeconds must be a whole number, not 'lots'": _with("BackoffSeconds: 10", "BackoffSeconds: lots"),
    "podMaxBackoffSeconds is 0": _with("BackoffSeconds: 10", "BackoffSeconds: 0"),
    "podInitialBackoffSeconds is 0": _with("InitialBackoffSeconds: 1", "InitialBackoffSeconds: 0"),
    "parallelism is 0": _with("parallelism: 16", "parallelism: 0"),
    "parallelism is written twice": _with("parallelism: 16", "parallelism: 16\nparallelism: 8"),
    "percentageOfNodesToScore is 150": _with("ToScore: 50", "ToScore: 150"),
    "percentageOfNodesToScore must be a whole number, not '50%'": _with("ToScore: 50", "ToScore: 50%"),
    "profile packing: percentageOfNodesToScore is 101": _with("ToScore: 100", "ToScore: 101"),
    "apiVersion is 'kubescheduler.config.k8s.io/v2'": _with("k8s.io/v1", "k8s.io/v2"),
    "kind is 'KubeSchedulerConfig'": _with("KubeSchedulerConfiguration", "KubeSchedulerConfig"),
    "leaderElect must be true or false": _with("leaderElect: false", "leaderElect: never"),
    "leaseDuration must be a duration": _with("15s", "15"),
    "two profiles are named default-scheduler": _with("Name: packing", "Name: default-scheduler"),
    "profiles[1] has no schedulerName": _with("Name: packing", 'Name: ""'),
    "did you mean multiPoint?": _with("multiPoint", "multipoint"),
    "did you mean disabled?": _with("disabled", "disable"),
    "ImageLocalty (did you mean ImageLocality?)": _with("ImageLocality", "ImageLocalty"),
    "SelectorSpread (replaced by PodTopologySpread)": _with("name: NodeName", "name: SelectorSpread"),
    "'*' works only under disabled": _with("name: NodePorts", "name: '*'"),
    "ImageLocality is enabled twice for score": _with("{name: NodeAffinity,", "{name: ImageLocality,"),
    "NodeName is enabled twice": _with("- name: NodeName", "- name: NodeName\n      - name: NodeName"),
    "ImageLocality is not a filter plugin": _with("name: NodePorts", "name: ImageLocality"),
    "enabled[0] must be a map, not 'NodePorts'": _with("name: NodePorts", "NodePorts"),
    "weight must be a whole number, not 2.5": _with("weight: 2", "weight: 2.5"),
    "the weight of ImageLocality is -2": _with("weight: 2", "weight: -2"),
    "the weight of NodeResourcesFit is -10": _with("weight: 5", "weight: -10"),
    "no bind plugin is left": _with("name: NodeName", "name: NodeName\n      disabled:\n      - name: DefaultBinder"),
    "share one queue": _with("name: NodePorts", "name: NodePorts\n    queueSort: {disabled: [{name: '*'}]}"),
    "two entries for DynamicResources": _with("Timeout: 5s", "Timeout: 5s\n  - name: DynamicResources"),
    "the weight of memory is 500": _with("weight: 7", "weight: 500"),
    "scoringStrategy.type is 'Least'": _with("LeastAllocated", "Least"),
    "scoringStrategy.type is 'Ratio'": _with("type: RequestedToCapacityRatio", "type: Ratio"),
    "only the part before the slash": _with("example.org", "example.org/gpu"),
    "shape[1].score is 100": _with("score: 10", "score: 100"),
    "rising utilization": _with("utilization: 90", "utilization: 0"),
    "every resource must have the weight 1": _with("gpu, weight: 1", "gpu, weight: 2"),
    "a resource is listed twice": _with("example.com/gpu", "cpu"),
    "kind is 'NodeAffinityArgs'": _with("InterPodAffinityArgs", "NodeAffinityArgs"),
    "hardPodAffinityWeight is 500": _with("AffinityWeight: 1", "AffinityWeight: 500"),
    "'soon' is not a duration": _with("filterTimeout: 5s", "filterTimeout: soon"),
    "filterTimeout is negative": _with("filterTimeout: 5s", "filterTimeout: -5s"),
    "need defaultingType: List": _with("Type: List", "Type: System"),
    "defaultConstraints[1].maxSkew is 0": _with("maxSkew: 2", "maxSkew: 0"),
    "whenUnsatisfiable is 'Never'": _with("DoNotSchedule", "Never"),
    "repeats zone with ScheduleAnyway": _with("topologyKey: rack", "topologyKey: zone").replace(
        "DoNotSchedule", "ScheduleAnyway"
    ),
    "zone In has no values": _with("values: [a]", "values: []"),
    "indented with a tab": _with("  leaderElect", "\tleaderElect"),
}

# They look wrong, but kube-scheduler starts with them.
ACCEPTED = {
    "right": RIGHT,
    "a plugin's weight of 500": _with("weight: 5", "weight: 500"),
    "a weight of 0": _with("weight: 2", "weight: 0"),
    "a negative weight that those before it outweigh": _with("weight: 5", "weight: -9"),
    "a misspelt plugin under disabled": _with("name: NodeResourcesBalancedAllocation", "name: NodeResourcesBalanced"),
    "args of a misspelt plugin": _with("name: DynamicResources", "name: DynamicResource"),
}
