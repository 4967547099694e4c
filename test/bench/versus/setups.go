package main

import (
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/bench/scaling"
)

// setup is an autoscaler and a scheduler.
type setup struct {
	number           int
	name             string
	karpenter, packs bool
	// serveFlag is added to Podtide's flags.
	serveFlag string
	weekOnly  bool
}

var (
	karpenterDefault = setup{number: 1, name: "Karpenter, default scheduler", karpenter: true}
	karpenterPacking = setup{number: 2, name: "Karpenter, packing scheduler", karpenter: true, packs: true}

	setups = []setup{
		karpenterDefault,
		karpenterPacking,
		{number: 3, name: "Podtide", packs: true},
		{number: 4, name: "Podtide, pod-deletion-cost", packs: true, serveFlag: "--pod-deletion-cost", weekOnly: true},
	}
)

// forRun returns the setup with an autoscaler of its own.
func (s setup) forRun(name string) scaling.Setup {
	options := sandbox.Options{Podtide: *podtideBinary, Args: strings.Fields(s.serveFlag), Bare: s.karpenter && !s.packs}
	if *logs != "" {
		options.Dir = filepath.Join(*logs, strings.NewReplacer(",", "", " ", "-").Replace(name))
	}
	var autoscaler scaling.Autoscaler = &karpenter{}
	if !s.karpenter {
		autoscaler = &scaling.Podtide{ScaleDown: v1alpha1.ScaleDown{Budgets: []v1alpha1.Budget{{Nodes: intstr.Parse(*budget)}}}}
	}
	return scaling.Setup{Autoscaler: autoscaler, Sandbox: options, Packs: s.packs, SettleLimit: *settleLimit}
}
