// Command scheduler is kube-scheduler with one more plugin.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register" // for --logging-format=json
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"example.com/scheduler/headroom"
)

func main() {
	os.Exit(cli.Run(app.NewSchedulerCommand(app.WithPlugin(headroom.Name, headroom.New))))
}
