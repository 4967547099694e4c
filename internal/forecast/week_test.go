package forecast

import "testing"

func TestEveryPeriodOfAWeekHasItsPodsAndTheirClaims(t *testing.T) {
	week, err := RunWeek(t.Context(), onFiles(t, noon, bigGroup,
		object("podtide.io/v1alpha1", "Schedule", "name: office", `spec: {timeZone: UTC, awake: ["Mon-Fri 08:00-19:00"]}`),
		object("v1", "Namespace", "name: dev, labels: {podtide.io/schedule: office}", "spec: {}"),
		object("apps/v1", "Deployment", "name: web, namespace: dev", "spec: {replicas: 70, "+webPods+"}"),
		webWorkload("StatefulSet", "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce]}}], "),
	))
	if err != nil || len(week.Periods) != 11 {
		t.Fatalf("got %+v and error %v, want 11 periods", week, err)
	}
	for i, period := range week.Periods {
		if want := 2 - i%2; period.Nodes != want || period.Unschedulable > 0 {
			t.Errorf("period %d is %+v, want %d nodes and no unschedulable pod", i, period, want)
		}
	}
}
