package main

import (
	"os"
	"strings"
	"testing"
)

func TestKarpenterIsNotStartedOnTheHostsNetwork(t *testing.T) {
	own, err := os.Readlink(ownNetwork)
	if err != nil {
		t.Fatal(err)
	}
	for _, hosts := range []string{"", own} {
		t.Setenv(hostNetworkVariable, hosts)
		if err := new(karpenter).start(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "refusing") {
			t.Errorf("with the host's namespace given as %q, got %v; want a refusal", hosts, err)
		}
	}
}

func TestEverySeedHasItsSizeAndAFreshPlan(t *testing.T) {
	for _, size := range []int{50, 300} {
		for seed := range uint64(8) {
			workloads, pods := newWorkloads(size, seed), 0
			for _, w := range workloads {
				pods += int(w.replicas)
			}
			if _, err := freshPlan(workloads); err != nil || pods != size {
				t.Errorf("seed %d has %d pods, want %d; its plan's error is %v", seed, pods, size, err)
			}
		}
	}
}

func TestARatioComparesRunsOfTheSameSeedAndSkipsFailedOnes(t *testing.T) {
	week := func(seed uint64, s setup, measured *result) *run {
		return &run{input: input{week: true, seed: seed}, setup: s, result: measured}
	}
	podtide := setups[2]
	var out strings.Builder
	printReport(&out, []*run{
		week(1, karpenterDefault, &result{plan: 100, cost: 150}), week(1, karpenterDefault, &result{plan: 100, cost: 250, unsettled: 2}),
		week(2, karpenterDefault, nil),
		week(1, podtide, &result{plan: 100, cost: 100}), week(2, podtide, &result{plan: 100, cost: 120}),
	})
	for _, want := range []string{
		"| Karpenter, default scheduler | 2, 1 not settled | 200.00 (150.00–250.00) |",
		"| Podtide | 2 | 110.00 (100.00–120.00) | 1.100 (1.000–1.200) | 1.100 (1.000–1.200) | 0.500 | - |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
}
