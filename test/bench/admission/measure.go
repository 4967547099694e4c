package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var concurrencies = []int{1, 32}

// turn is one pass over the distinct pods.
type turn struct {
	cpu       time.Duration
	latencies []time.Duration
}

func (b *bench) post(ctx context.Context, s *server, number int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(s.bodies[number]))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := b.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	// A warning would mean that a policy was skipped, and so did less work.
	if response.StatusCode != http.StatusOK || bytes.Contains(reply, []byte(`"warnings"`)) || bytes.Contains(reply, []byte(`"allowed":false`)) {
		return nil, fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, err
}

// measureSpeed alternates between the servers, so that other load on the host affects all equally. Round 0 warms up.
func (b *bench) measureSpeed(ctx context.Context) error {
	for round := range *rounds + 1 {
		fmt.Fprintf(os.Stderr, "Round %d of %d\n", round, *rounds)
		for _, concurrency := range concurrencies {
			for _, s := range b.servers() {
				measured, err := b.takeTurn(ctx, s, concurrency)
				if err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
				if round == 0 {
					s.turns = map[int][]turn{}
				} else {
					s.turns[concurrency] = append(s.turns[concurrency], measured)
				}
			}
		}
	}
	b.memory.afterLoad = residentMiB(b.podtide.pid)
	return nil
}

func (b *bench) takeTurn(ctx context.Context, s *server, concurrency int) (turn, error) {
	latencies, before := make([]time.Duration, len(s.bodies)), cpuTime(s.pid)
	var next atomic.Int64
	var clients errgroup.Group
	for range concurrency {
		clients.Go(func() error {
			for i := int(next.Add(1)) - 1; i < len(latencies); i = int(next.Add(1)) - 1 {
				started := time.Now()
				if _, err := b.post(ctx, s, i); err != nil {
					return err
				}
				latencies[i] = time.Since(started)
			}
			return nil
		})
	}
	err := clients.Wait()
	return turn{cpuTime(s.pid) - before, latencies}, err
}

// measureMemory reads the webhook's resident size before any request, and again with 100 MiB of unrelated objects.
func (b *bench) measureMemory(ctx context.Context) error {
	const settle, each = 5 * time.Second, 200
	time.Sleep(settle)
	b.memory.idle = residentMiB(b.podtide.pid)
	filler := map[string]string{"filler": strings.Repeat("x", 256<<10)}
	var created []client.Object
	for i := range each {
		meta := metav1.ObjectMeta{Namespace: []string{"others", whole, "podtide-system"}[i%3], Name: fmt.Sprint("other-", i)}
		created = append(created, &corev1.ConfigMap{ObjectMeta: meta, Data: filler}, &corev1.Secret{ObjectMeta: meta, StringData: filler})
	}
	for _, object := range created {
		if err := b.client.Create(ctx, object); err != nil {
			return err
		}
	}
	time.Sleep(settle)
	b.memory.withOthers = residentMiB(b.podtide.pid)
	// The plain peer caches every ConfigMap, and must not be slowed by them.
	for _, object := range created {
		if err := b.client.Delete(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// procFields returns the fields of a file under /proc that follow a marker.
func procFields(file, marker string) []string {
	content, _ := os.ReadFile("/proc/" + file) // If the process has exited, its next request fails.
	_, rest, _ := strings.Cut(string(content), marker)
	return append(strings.Fields(rest), make([]string, 16)...)
}

func cpuTime(pid int) time.Duration {
	const tick = 10 * time.Millisecond
	fields := procFields(fmt.Sprint(pid, "/stat"), ") ")
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * tick
}

func residentMiB(pid int) float64 {
	kib, _ := strconv.ParseFloat(procFields(fmt.Sprint(pid, "/status"), "VmRSS:")[0], 64)
	return kib / 1024
}

func (s *server) rate(concurrency int) float64 {
	var cpu time.Duration
	for _, turn := range s.turns[concurrency] {
		cpu += turn.cpu
	}
	return float64(len(s.turns[concurrency])*distinctPods) / cpu.Seconds()
}

func (s *server) percentileMillis(concurrency, percent int) float64 {
	var all []time.Duration
	for _, turn := range s.turns[concurrency] {
		all = append(all, turn.latencies...)
	}
	slices.Sort(all)
	return all[len(all)*percent/100].Seconds() * 1000
}

func (b *bench) report(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%d distinct pods of %d bytes, %d rounds, %d CPUs, load average %s\n\n",
		distinctPods, len(podJSON(0, whole)), *rounds, runtime.NumCPU(), procFields("loadavg", "")[0])
	fmt.Fprintln(w, "SERVER\tCONCURRENCY\tREQUESTS PER CPU-SECOND\tP50 MS\tP99 MS")
	for _, c := range concurrencies {
		for _, s := range b.servers() {
			fmt.Fprintf(w, "%s\t%d\t%.0f\t%.2f\t%.2f\n", s.name, c, s.rate(c), s.percentileMillis(c, 50), s.percentileMillis(c, 99))
		}
	}
	fmt.Fprintln(w, "\nRATIO\tTARGET\tAT 1\tAT 32")
	for _, ratio := range []struct {
		name, target string
		over, under  *server
	}{
		{"Requests per CPU-second, over OPA's", "3 or more", b.podtide, b.opa},
		{"Requests per CPU-second, over Gatekeeper's", "over 1", b.podtidePart, b.gatekeeper},
		{"CPU per request, over plain Go's", "2 or less", b.plain, b.podtide},
		{"CPU per request with 100 more policies, over without", "under 1.3", b.podtide, b.crowded},
	} {
		fmt.Fprintf(w, "%s\t%s\t%.2f\t%.2f\n", ratio.name, ratio.target, ratio.over.rate(1)/ratio.under.rate(1), ratio.over.rate(32)/ratio.under.rate(32))
	}
	fmt.Fprintf(w, "\nResident: %.1f MiB idle (target: under 80), %.1f with 100 MiB of other ConfigMaps and Secrets, %.1f after the last round\n",
		b.memory.idle, b.memory.withOthers, b.memory.afterLoad)
	return w.Flush()
}
