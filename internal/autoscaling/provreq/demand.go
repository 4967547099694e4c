package provreq

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/kube/gang"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/kube/quota"
)

// maxPlaceholders applies to all requests together. It bounds the controller's memory.
const maxPlaceholders = 20_000

// Open is a request that has not come to an end.
type Open struct {
	*Request
	// Pods holds a pod for each of the PodSets, as the API server would admit it.
	Pods []*corev1.Pod
	// Unread, if set, says why the Pods are not known yet, and Invalid why they could never be created.
	Unread, Invalid string
	// RereadAt is when to try again if it is Unread.
	RereadAt time.Time

	// verdict is set if the request's state does not depend on the plan.
	verdict *verdict
	end     time.Time
}

// AddDemand adds the requests to the snapshot, each with a placeholder for every pod that has yet to arrive. It leaves out those
// that are over, and those that their namespace's quota has no room for.
func AddDemand(cluster *plan.Snapshot, requests []*Open, quotas []corev1.ResourceQuota, now time.Time) {
	if len(requests) == 0 {
		return
	}
	d := demand{cluster: cluster, now: now, quotas: quotas, left: quota.ByNamespace(quotas, cluster.Pods), arrived: map[gang.Key][]*corev1.Pod{}}
	d.claims = quota.NewClaims(cluster.Devices.Classes, cluster.Devices.Templates)
	d.claims.Count(d.left, cluster.Devices.Claims)
	for _, pod := range cluster.Pods {
		if key, consumes := gang.RequestOf(pod); consumes && (pod.DeletionTimestamp == nil || podutil.IsFinished(pod)) {
			d.arrived[key] = append(d.arrived[key], pod)
		}
	}
	slices.SortFunc(requests, func(a, b *Open) int {
		return cmp.Or(lists.CompareBools(b.is(Provisioned), a.is(Provisioned)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, r := range requests {
		r.verdict = d.check(r)
	}
	d.shareCap()
}

type demand struct {
	cluster *plan.Snapshot
	now     time.Time
	quotas  []corev1.ResourceQuota
	// left is what the pods and the requests so far leave of the quotas.
	left    map[string][]*quota.Limit
	claims  quota.Claims
	arrived map[gang.Key][]*corev1.Pod
	// accepted are the requests that are within their quotas, oldest first.
	accepted []accepted
}

type accepted struct {
	*Open
	missing []quota.Replicas
	count   int
	// started means that the request is booked or has machines. share is its count, and those of its namespace's requests that go
	// before it.
	started bool
	share   int
}

// check returns nil for a request that lacks only room, and adds it to those that are accepted.
func (d *demand) check(r *Open) *verdict {
	var err error
	switch r.end, err = r.Request.end(d.now); {
	case err != nil:
		return fails(reasonInvalid, err.Error())
	case !r.end.After(d.now) && r.is(Provisioned):
		return &verdict{BookingExpired, "BookingExpired", fmt.Sprintf("not all of its pods were scheduled within %s", bookingTime)}
	case !r.end.After(d.now):
		return fails("Expired", "it got no room by "+plan.Timestamp(r.end)+r.lastProgress())
	case r.Invalid != "":
		return fails(reasonInvalid, r.Invalid)
	case r.Unread != "":
		// It stays in the snapshot, so that any machines that it has stay held.
		d.cluster.ProvisioningRequests = append(d.cluster.ProvisioningRequests, r.asGang())
		return waits("NotRead", r.Unread)
	}
	arrived := d.arrived[r.Key()]
	missing, count := r.missing(arrived)
	if count == 0 && !slices.ContainsFunc(arrived, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }) {
		return &verdict{BookingExpired, reasonConsumed, "all of its pods have been scheduled"}
	}
	for i := range missing {
		missing[i].Claims = d.claims.Of(missing[i].Pod)
	}
	v := d.charge(r, missing, count)
	if v == nil {
		d.accepted = append(d.accepted, accepted{Open: r, missing: missing, count: count})
	}
	return v
}

// shareCap adds the requests that fit under maxPlaceholders. Those that have started keep their place. Then the namespaces take
// turns, each with its smallest first, so that neither a large request nor many small ones can shut the others out.
func (d *demand) shareCap() {
	launched := sets.New[string]()
	for i := range d.cluster.Requests {
		if request := &d.cluster.Requests[i]; request.Status.Failure == nil {
			launched.Insert(request.Spec.Gang).Insert(request.Spec.Workloads...)
		}
	}
	for i, r := range d.accepted {
		d.accepted[i].started = r.IsBooked() || launched.Has(r.Key().String())
	}
	sortBy := func(size func(accepted) int) {
		slices.SortStableFunc(d.accepted, func(a, b accepted) int {
			return cmp.Or(lists.CompareBools(b.started, a.started), cmp.Compare(size(a), size(b)))
		})
	}
	sortBy(func(r accepted) int { return r.count })
	shares := map[string]int{}
	for i, r := range d.accepted {
		shares[r.Namespace] += r.count
		d.accepted[i].share = shares[r.Namespace]
	}
	sortBy(func(r accepted) int { return r.share })
	room := maxPlaceholders
	for _, r := range d.accepted {
		if r.count > room {
			r.verdict = waits("TooManyRequests", fmt.Sprintf("waits for other requests, because Podtide serves at most %d pods at a time", maxPlaceholders))
			continue
		}
		room -= r.count
		d.add(r.Open, r.missing)
	}
}

func (d *demand) add(r *Open, missing []quota.Replicas) {
	d.cluster.ProvisioningRequests = append(d.cluster.ProvisioningRequests, r.asGang())
	for set, replicas := range missing {
		model := r.placeholder(replicas.Pod)
		for i := range replicas.Count {
			pod := *model
			pod.Name = fmt.Sprint(r.Name, "-", set, "-", i)
			d.cluster.Placeholders = append(d.cluster.Placeholders, plan.Placeholder{Pod: &pod, Demand: scheduling.DemandGang})
		}
	}
}

// charge fails a request that could never be within its limits, and has one wait that could be once others have finished.
func (d *demand) charge(r *Open, missing []quota.Replicas, count int) *verdict {
	if count > maxPlaceholders {
		return fails(reasonInvalid, fmt.Sprintf("spec.podSets asks for %d pods, and Podtide serves at most %d; lower their counts", count, maxPlaceholders))
	}
	limit, resource := quota.Charge(d.left[r.Namespace], missing...)
	if limit == "" {
		return nil
	}
	own := lists.Filter(d.quotas, func(q corev1.ResourceQuota) bool { return q.Namespace == r.Namespace })
	if limit, resource := quota.Charge(quota.ByNamespace(own, nil)[r.Namespace], missing...); limit != "" {
		return fails(reasonQuota, fmt.Sprintf("%s would refuse its pods because of %s; raise the quota, or change what the pods request", limit, resource))
	}
	return waits(reasonQuota, fmt.Sprintf("waits for other pods and requests to free %s in %s", resource, limit))
}

func (r *Open) asGang() gang.Request {
	return gang.Request{Key: r.Key(), Created: r.CreationTimestamp.Time, CheckOnly: r.Spec.Class == ClassCheckCapacity, Booked: r.is(Provisioned), Zone: r.Status.Details[DetailZone]}
}

// missing returns each PodSet less the pods that have arrived for it. A pod belongs to a set of its size or else, since another
// webhook may have added a sidecar, to one with as many GPUs.
func (r *Open) missing(arrived []*corev1.Pod) (left []quota.Replicas, count int) {
	for i, set := range r.Spec.PodSets {
		left = append(left, quota.Replicas{Pod: r.Pods[i], Count: max(int(set.Count), 0)})
	}
	for _, likeness := range []func(corev1.ResourceList) string{placement.SizeOf, func(requests corev1.ResourceList) string { return fmt.Sprint(scheduling.Accelerators(requests)) }} {
		wanted := make([]string, len(left))
		for i := range left {
			wanted[i] = likeness(podutil.Requests(left[i].Pod))
		}
		_, arrived = lists.Partition(arrived, func(pod *corev1.Pod) bool {
			own := likeness(podutil.Requests(pod))
			at := lists.FirstFrom(0, len(left), func(i int) bool { return left[i].Count > 0 && wanted[i] == own })
			if at >= 0 {
				left[at].Count--
			}
			return at >= 0
		})
	}
	for _, set := range left {
		count += set.Count
	}
	return left, count
}

func (r *Open) placeholder(admitted *corev1.Pod) *corev1.Pod {
	pod := *admitted
	pod.CreationTimestamp, pod.Status = r.CreationTimestamp, corev1.PodStatus{Phase: corev1.PodPending}
	pod.Annotations = labels.Merge(pod.Annotations, labels.Set{gang.AnnotationConsumesRoom: r.Name})
	// The queue lifts its gates once the request is served. An ephemeral claim is created with its pod, wherever that goes.
	pod.Spec.NodeName, pod.Spec.SchedulingGates = "", nil
	pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.Ephemeral != nil })
	return &pod
}
