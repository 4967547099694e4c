package soak

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// awaitLeader returns the replica that leads a moment's component, just after that moment.
func (r *run) awaitLeader(ctx context.Context, m moment) (leader string) {
	r.insist(ctx, func() error {
		if leader = r.leader(ctx, m.component); leader == "" {
			return fmt.Errorf("%s has no leader", m.component)
		}
		return nil
	})
	r.history.await(ctx, m)
	return leader
}

// awaitTakeover gives up after two Leases, since another fault may have stopped the other replica too.
func (r *run) awaitTakeover(ctx context.Context, component, from string) {
	err := wait.PollUntilContextTimeout(ctx, poll, 2*leaseDuration, false, func(context.Context) (bool, error) { return r.network.holder(component) != from, nil })
	if err == nil {
		r.takeovers.Add(1)
	}
}

// killLeader strikes just after a write, when work is half done. A random moment would mostly find the leader idle.
func killLeader(d dice, _ *scenario) step {
	moment, downFor := pick(d, request, launch, cordon, eviction, ending, sleep), d.between(0, 2*time.Second)
	return step{detail: "after " + moment.name, do: func(ctx context.Context, r *run) {
		if leader := r.awaitLeader(ctx, moment); leader != "" {
			r.kill(ctx, downFor, leader)
		}
	}}
}

// freezeLeader stops the leader until the other replica leads, and then lets it run on beside that.
func freezeLeader(d dice, _ *scenario) step {
	moment := pick(d, request, launch, cordon, eviction, ending, sleep)
	return step{detail: "after " + moment.name, do: func(ctx context.Context, r *run) {
		leader := r.awaitLeader(ctx, moment)
		if leader == "" {
			return
		}
		process := r.Process(leader)
		pid := process.PID()
		if pid == 0 || syscall.Kill(pid, syscall.SIGSTOP) != nil {
			return // Another fault has killed it.
		}
		r.awaitTakeover(ctx, moment.component, leader)
		// No clock can stop a write that had passed its check when the process froze.
		r.network.excuse(leader, time.Now().Add(time.Second))
		if process.PID() == pid {
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
		pause(ctx, 3*time.Second)
	}}
}

func isWrite(request *http.Request) bool { return writer(request) != "" }

// isDecision leaves out the simulated machines' own writes, which no real machine would send through the leader.
func isDecision(request *http.Request) bool {
	p := request.URL.Path
	return isWrite(request) && (strings.HasPrefix(p, "/apis/podtide.io/") || strings.HasPrefix(p, "/apis/apps/") || path.Base(p) == "eviction" ||
		(request.Method == http.MethodPatch && path.Base(path.Dir(p)) == "nodes"))
}

// partitionLeader cuts the leader off until the other replica leads.
func partitionLeader(d dice, _ *scenario) step {
	type partition struct {
		name string
		cuts map[cutKind]func(*http.Request) bool
	}
	moment, p := pick(d, request, cordon, sleep), pick(d,
		partition{"from its Lease", map[cutKind]func(*http.Request) bool{dropped: isLeaseCall}},
		partition{"from all replies", map[cutKind]func(*http.Request) bool{unanswered: func(*http.Request) bool { return true }}},
		partition{"with its writes arriving late", map[cutKind]func(*http.Request) bool{dropped: isLeaseCall, delayed: isDecision}},
	)
	return step{detail: p.name + " after " + moment.name, do: func(ctx context.Context, r *run) {
		leader := r.awaitLeader(ctx, moment)
		for how, matches := range p.cuts {
			defer r.network.cut(leader, how, matches)()
		}
		r.awaitTakeover(ctx, moment.component, leader)
		pause(ctx, 2*time.Second)
	}}
}

// lagCaches holds back one resource's watch events from both replicas, so that a new leader is behind too.
func lagCaches(d dice, _ *scenario) step {
	resource, lasts := pick(d, "nodes", "pods", "noderequests", "nodegroups", "deployments"), d.between(2*time.Second, 6*time.Second)
	return step{detail: fmt.Sprint("of ", resource, " for ", lasts), do: func(ctx context.Context, r *run) {
		for _, replica := range replicas {
			defer r.network.cut(replica, stalled, func(request *http.Request) bool { return path.Base(request.URL.Path) == resource })()
		}
		pause(ctx, lasts)
	}}
}
