package deletioncost

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/test/scene"
)

func nodeCreatedAt(name string, at time.Time) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(at)}}
}

func TestUnneededNodesComeFirstAndThenTheNewest(t *testing.T) {
	unneeded := nodeCreatedAt("unneeded", time.Time{})
	plan.Marks{UnneededSince: scene.Now}.WriteTo(unneeded)
	last := int64(math.MinInt32)
	for _, node := range []*corev1.Node{unneeded, nodeCreatedAt("future", scene.Now.AddDate(200, 0, 0)), nodeCreatedAt("new", scene.Now), nodeCreatedAt("old", scene.Now.Add(-time.Minute))} {
		cost, err := strconv.ParseInt(desiredCost(new(scene.Pod("web", 0, "", scene.On(node.Name))), node), 10, 32)
		if err != nil || cost <= last || cost >= 0 {
			t.Errorf("node %s: got %d and %v, want a negative cost above %d", node.Name, cost, err, last)
		}
		last = cost
	}
}

func TestWhichPodsAreAnnotated(t *testing.T) {
	node := nodeCreatedAt("n", scene.Now)
	costs := func(cost int) scene.PodOption { return scene.Annotated(fmt.Sprint(corev1.PodDeletionCost, "=", cost)) }
	for name, test := range map[string]struct {
		option scene.PodOption
		want   bool
	}{
		"a ReplicaSet's":                       {scene.OwnedBy("ReplicaSet"), true},
		"not a StatefulSet's":                  {scene.OwnedBy("StatefulSet"), false},
		"not a bare pod":                       {scene.OwnedBy(""), false},
		"not one whose owner has set a cost":   {costs(0), false},
		"not one that is up to date":           {costs(costByAge(node)), false},
		"one whose node is no longer unneeded": {costs(costByAge(node) + unneededOffset), true},
	} {
		if got := desiredCost(new(scene.Pod("web", 0, "", scene.On("n"), test.option)), node); (got != "") != test.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
