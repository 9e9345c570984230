//go:build fixed

package headroom

import "k8s.io/kubernetes/pkg/scheduler/framework"

// score is the percentage of the node's headroom that the pod would leave.
func score(limit, headroom int64) int64 {
	if headroom <= 0 {
		return framework.MinNodeScore
	}
	left := (headroom - limit) * framework.MaxNodeScore / headroom
	return min(max(left, framework.MinNodeScore), framework.MaxNodeScore)
}
