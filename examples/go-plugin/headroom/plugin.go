// Package headroom scores nodes by memory limits. The stock plugins look only at requests, so they
// can gather pods on one node that together may use far more memory than it has.
package headroom

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Name is the plugin's name in a KubeSchedulerConfiguration.
const Name = "Headroom"

// Headroom prefers the node with the most memory that no pod's limit lays claim to.
type Headroom struct{}

var _ framework.ScorePlugin = Headroom{}

// New is the plugin's factory. It takes no arguments from the configuration.
func New(context.Context, runtime.Object, framework.Handle) (framework.Plugin, error) {
	return Headroom{}, nil
}

// Name implements framework.Plugin.
func (Headroom) Name() string { return Name }

// Score implements framework.ScorePlugin.
func (Headroom) Score(_ context.Context, _ fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	headroom := node.GetAllocatable().GetMemory()
	for _, other := range node.GetPods() {
		headroom -= memoryLimit(other.GetPod())
	}
	return score(memoryLimit(pod), headroom), nil
}

// ScoreExtensions is nil because the scores need no normalizing.
func (Headroom) ScoreExtensions() framework.ScoreExtensions { return nil }

func memoryLimit(pod *v1.Pod) int64 {
	limits := resource.PodLimits(pod, resource.PodResourcesOptions{})
	return limits.Memory().Value()
}
