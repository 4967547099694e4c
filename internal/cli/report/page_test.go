package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/forecast"
)

var monday = time.Date(2027, 3, 15, 0, 0, 0, 0, time.UTC)

func occupant(name string, role forecast.PodAction, cpu, memory string) forecast.PodLayout {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: amounts(cpu, memory)}}}}}
	pod.Namespace, pod.Name = name, name
	return forecast.PodLayout{Pod: pod, Action: role}
}

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
}

// pageOf has the same text in every field that comes from users' objects.
func pageOf(text string, nodes, podsEach int) Page {
	reason, span := plan.Reason{Message: text}, forecast.Span{From: monday, Until: monday.AddDate(0, 0, 7)}
	planned := &forecast.Result{Warnings: []string{text}, Denials: []string{text}, Layout: &forecast.Layout{Unplaced: []string{text}}}
	week := &forecast.Week{Span: span, Periods: []forecast.WeekPeriod{{Span: span}}}
	pod := occupant(text, forecast.PodMoves, "10m", "1Mi")
	pod.From, pod.To = text, text
	pod.Spec.Containers[0].Resources.Requests[corev1.ResourceName(text)] = resource.MustParse("1")
	allocatable, pods := amounts("4", "16Gi"), slices.Repeat([]forecast.PodLayout{pod}, podsEach)
	allocatable[corev1.ResourceName(text)] = resource.MustParse("200")
	for i := range nodes {
		planned.Layout.Nodes = append(planned.Layout.Nodes, forecast.NodeLayout{
			Name: text, Group: text, Key: offering.Key{Machine: text, Zone: text}, Reason: text, Allocatable: allocatable, Before: pods, After: pods,
			Action: []forecast.NodeAction{forecast.NodeKept, forecast.NodeKept, forecast.NodeRemoved, forecast.NodeLaunched}[i%4],
		})
		for range 2 {
			planned.Unschedulable = append(planned.Unschedulable, plan.Unschedulable{Pod: text, Reason: reason})
			planned.Workloads = append(planned.Workloads, forecast.Workload{Kind: text, Namespace: text, Name: text, Reason: reason})
		}
		week.Workloads = append(week.Workloads, forecast.WeekWorkload{Namespace: fmt.Sprint(text, i), Name: text, Awake: []forecast.Span{span}})
	}
	return Page{Plan: planned, Week: week, At: monday, Source: text}
}

func render(t *testing.T, page Page) string {
	t.Helper()
	var out bytes.Buffer
	if err := HTML(&out, page); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// parse returns the page's elements, each with the names of its attributes, and all its text, as a browser reads them.
func parse(t *testing.T, page string) (elements []string, text string) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for node := range root.Descendants() {
		if node.Type != html.ElementNode {
			all.WriteString(node.Data + "\n")
			continue
		}
		element := node.Data
		for _, attribute := range node.Attr {
			element += " " + attribute.Key
			all.WriteString(attribute.Val + "\n")
		}
		elements = append(elements, element)
	}
	return elements, all.String()
}

func TestMarkupInUsersTextIsEscaped(t *testing.T) {
	const plain = "harmless"
	wantElements, wantText := parse(t, render(t, pageOf(plain, maxPageNodes+1, 2)))
	for _, odd := range []string{`<script>alert(1)</script>`, `"><img src=x onerror='y'>`, `</style></title></svg><!--`, `{{.}} &amp; 100%s`, "ünï 名前"} {
		elements, text := parse(t, render(t, pageOf(odd, maxPageNodes+1, 2)))
		if !slices.Equal(wantElements, elements) {
			t.Errorf("%q changes the page's elements", odd)
		}
		if got, want := strings.Count(text, odd), strings.Count(wantText, plain); got != want {
			t.Errorf("%q is shown %d times, want %d", odd, got, want)
		}
	}
	if page := render(t, pageOf("a\u202eb\x1b"+strings.Repeat("é", 1e5), 1, 1)); len(page) > 50_000 || strings.ContainsAny(page, "\u202e\x1b") || !strings.Contains(page, "(cut short)") {
		t.Errorf("a long text with control characters gives %d bytes, want it cleaned and cut short", len(page))
	}
}

func TestThePageFetchesAndRunsNothing(t *testing.T) {
	elements, text := parse(t, render(t, pageOf("a", 4, 2)))
	attributes := map[string]bool{}
	for _, element := range elements {
		words := strings.Fields(element)
		if words[0] == "script" {
			t.Error("the page has a script")
		}
		for _, attribute := range words[1:] {
			attributes[attribute] = true
		}
	}
	const inert = "aria-hidden aria-label charset class content d http-equiv lang name open preserveAspectRatio role scope style title viewBox"
	if diff := cmp.Diff(strings.Fields(inert), slices.Sorted(maps.Keys(attributes))); diff != "" {
		t.Error(diff)
	}
	// ZgotmplZ is what the template writes in place of a value that it finds unsafe.
	for _, unwanted := range []string{"url(", "@import", "ZgotmplZ", "NaN", "Inf"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the page holds %q", unwanted)
		}
	}
}

func TestALargeClusterGivesASmallPageThatStatesItsLimits(t *testing.T) {
	page := render(t, pageOf("payments-7d9f8b6c5d-x2k4q", 1000, 20))
	if len(page) > 2<<20 {
		t.Errorf("got %d bytes, want at most 2 MiB", len(page))
	}
	for text, want := range map[string]int{
		"120 of the 1000 nodes are drawn": 1, "The first 1000 of 2000 are listed": 2, "The first 30 of 1000 rows are drawn": 1,
		`node launch"`: 40, `node remove"`: 40, `node keep"`: 40, "<td>= Keep</td>": 460,
	} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("%q is there %d times, want %d", text, got, want)
		}
	}
}

func TestABoxShowsTheNodesScarcestResource(t *testing.T) {
	small := occupant("s", forecast.PodStays, "40m", "0")
	for name, test := range map[string]struct {
		before, after []forecast.PodLayout
		want          string
	}{
		"empty": {nil, nil, "CPU 0%; memory 0% · 0 pods;"},
		"by CPU": {
			nil, []forecast.PodLayout{occupant("a", forecast.PodStays, "1", "1Gi"), occupant("b", forecast.PodNew, "2", "3Gi")},
			"CPU 75%; memory 25% · 2 pods; a=25 + b=50",
		},
		"by what was scarcest before": {
			[]forecast.PodLayout{occupant("a", forecast.PodStops, "0", "12Gi")}, []forecast.PodLayout{occupant("b", forecast.PodMoves, "2", "4Gi")},
			"memory 25%; CPU 50% · 1 pod; → b=25",
		},
		"overfull": {
			nil, []forecast.PodLayout{occupant("a", forecast.PodStays, "6", "0"), occupant("b", forecast.PodStays, "2", "0")},
			"CPU 200%; memory 0% · 2 pods; a=75 b=25",
		},
		"crowded": {
			nil, append(slices.Repeat([]forecast.PodLayout{small}, 40), occupant("big", forecast.PodNew, "1", "0"), occupant("tiny", forecast.PodNew, "4m", "0")),
			"CPU 65%; memory 0% · 42 pods;" + strings.Repeat(" s=1", 29) + " 11 more=11 + big=25 + 1 more=0.1",
		},
	} {
		b := viewNode(forecast.NodeLayout{Allocatable: amounts("4", "16Gi"), Before: test.before, After: test.after}).After
		got := b.Scarcest + "; " + b.Others + ";"
		for _, block := range b.Blocks {
			got += fmt.Sprintf(" %s=%v", block.Label, block.Percent)
		}
		if got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestTheWeeksDaysFollowTheZone(t *testing.T) {
	santiago, err := time.LoadLocation("America/Santiago")
	if err != nil {
		t.Fatal(err)
	}
	// That Sunday has no midnight.
	from := time.Date(2027, 9, 3, 18, 30, 0, 0, santiago)
	span := forecast.Span{From: from, Until: from.Add(7 * 24 * time.Hour)}
	got := viewWeek(&forecast.Week{Span: span, Periods: []forecast.WeekPeriod{{Span: span}}}, santiago).Chart.Days
	if want := "[{ 3.27} {Sat 14.29} {Sun 13.69} {Mon 14.29} {Tue 14.28} {Wed 14.29} {Thu 14.28} {Fri 11.61}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestAFailureToWriteThePageIsReported(t *testing.T) {
	reader, writer := io.Pipe()
	if err := reader.Close(); err != nil {
		t.Fatal(err)
	}
	if HTML(writer, pageOf("a", 1, 1)) == nil {
		t.Error("got no error")
	}
}
