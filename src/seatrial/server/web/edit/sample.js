import { node, pod, workload } from "./templates.js";

/** A small cluster to look at, with one pod that fits nowhere. */
export const SAMPLE = [
  ...["a", "b", "c"].flatMap((zone) => [
    node(`small-${zone}`, `zone-${zone}`, 4, "16Gi"),
    node(`large-${zone}`, `zone-${zone}`, 8, "32Gi"),
  ]),
  workload("Deployment", "web", ["replicas: 12"], "750m", "1Gi"),
  workload("Deployment", "cache", ["replicas: 4"], "2", "10Gi"),
  pod("too-big", "12", "8Gi"),
].join("---\n");
