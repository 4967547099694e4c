package hours

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/podrecord"
)

// workloadReconciler keeps the workloads of one kind as they have been decided.
type workloadReconciler struct {
	*edges
	kind    *hours.Kind
	alarms  *alarms
	records records
}

func (r *workloadReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	now, object := r.now(), r.kind.New()
	if err := r.cache.Get(ctx, request.NamespacedName, object); apierrors.IsNotFound(err) || object.GetDeletionTimestamp() != nil {
		r.forget(request, now)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	in, err := r.decider.Input(ctx, r.kind.Read(object), now)
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := r.records.get(request)
	in.RoseAsleep = before.asleepAt != nil && in.Workload.Replicas > *before.asleepAt

	after := before.next(&in, hours.Decide(in))
	err = r.carryOut(ctx, &in, &after)

	r.report(object, before, after)
	r.records.put(r.kind, request, after)
	if after.version != before.version {
		r.kinds.nudge(request.Namespace, before.partner)
		r.kinds.nudge(request.Namespace, after.partner)
	}
	r.alarms.ringOutside(request, now, calendar.Earliest(after.decision.LookAgain, after.writes.until))
	return ctrl.Result{}, err
}

// carryOut makes the write that a decision asks for, and notes in the record how that went.
func (r *workloadReconciler) carryOut(ctx context.Context, in *hours.Input, rec *record) error {
	w, decision := in.Workload, rec.decision
	if decision.Action == hours.ActionNone {
		return r.letGoOfCount(ctx, w)
	}
	if rec.writes.count >= hours.MostUndone && w.Object.GetResourceVersion() != rec.writes.lastVersion {
		rec.leftAsItIs(w.Undone(rec.writes.count, rec.writes.until.UTC().Format(time.RFC3339)))
		return nil
	}
	if waits, err := r.waitForTurn(ctx, in, rec); waits || err != nil {
		return err
	}
	if err := r.addLastRun(ctx, w, &decision); err != nil {
		return err
	}
	changed := w.Apply(decision)
	err := r.saveTarget(ctx, in, decision)
	if err == nil {
		err = r.client.Patch(ctx, changed, client.MergeFromWithOptions(w.Object, client.MergeFromWithOptimisticLock{}))
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil // The cache is behind, and what it has yet to see brings the workload here again.
	}
	if err != nil {
		rec.leftAsItIs(hours.Reason{Code: hours.CodeWriteFailed, Message: fmt.Sprintf("could not be changed, and Podtide will keep trying: %.200s", err)})
		return fmt.Errorf("write the workload: %w", err)
	}
	rec.writes.add(decision, w.Object.GetResourceVersion())
	rec.asleepAt = nil
	if decision.Action == hours.ActionWake {
		r.ledger.add(in.ScheduleName(), podrecord.SavedSoFar(w, in.Now))
	}
	r.announce(ctx, w, changed, decision)
	return nil
}

// saveTarget conflicts if the target has changed, and its new version then brings the ScaledObject here again.
func (r *workloadReconciler) saveTarget(ctx context.Context, in *hours.Input, decision hours.Decision) error {
	note, needed := in.SaveTarget(decision)
	if !needed {
		return nil
	}
	last, _, err := r.decider.LastRun(ctx, *in.Target)
	if err != nil {
		return err
	}
	note.Annotations[v1alpha1.AnnotationLastRun] = last.String()
	return client.IgnoreNotFound(r.client.Patch(ctx, in.Target.Apply(note), client.MergeFromWithOptions(in.Target.Object, client.MergeFromWithOptimisticLock{})))
}

// waitForTurn asks the cache every second, which costs the API server nothing.
func (r *workloadReconciler) waitForTurn(ctx context.Context, in *hours.Input, rec *record) (bool, error) {
	wait, err := r.decider.WaitsFor(ctx, hours.Entry{Workload: in.Workload, Decision: rec.decision})
	if wait.Turns == 0 || err != nil {
		return false, err
	}
	rec.waitingSince = calendar.Earliest(rec.waitingSince, in.Now)
	if timeout := time.Duration(wait.Turns) * hours.OrderTimeout(in.Schedule); in.Now.Sub(rec.waitingSince) >= timeout {
		rec.decision.Warnings = append(rec.decision.Warnings, hours.Reason{Code: hours.CodeOrderTimedOut, Message: fmt.Sprintf(
			"went ahead after waiting %s for %s; see to that workload, or raise the Schedule's orderTimeout", timeout, wait.For)})
		return false, nil
	}
	rec.waitsFor, rec.decision.LookAgain = wait.For, in.Now.Add(time.Millisecond)
	rec.unchanged()
	return true, nil
}

// addLastRun keeps the evening's record through a deploy at night, whose pods get no further than starting.
func (r *workloadReconciler) addLastRun(ctx context.Context, w hours.Workload, decision *hours.Decision) error {
	if decision.Action != hours.ActionSleep || decision.Annotations[v1alpha1.AnnotationSleptAt] == "" {
		return nil
	}
	last, found, err := r.decider.LastRun(ctx, w)
	if found {
		decision.Annotations[v1alpha1.AnnotationLastRun] = last.String()
	}
	return err
}

// letGoOfCount gives up Podtide's claim on the count where it would make the next deploy fail.
func (r *workloadReconciler) letGoOfCount(ctx context.Context, w hours.Workload) error {
	place, blocks := w.BlocksApply()
	if !blocks {
		return nil
	}
	patch := fmt.Sprintf(`[{"op": "replace", "path": "/metadata/resourceVersion", "value": %q}, {"op": "remove", "path": "/metadata/managedFields/%d"}]`,
		w.Object.GetResourceVersion(), place)
	err := r.client.Patch(ctx, w.Object.DeepCopyObject().(client.Object), client.RawPatch(types.JSONPatchType, []byte(patch)))
	// If the entry has already gone, the patch is invalid before it can conflict.
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err) {
		return fmt.Errorf("give up the claim on the count: %w", err)
	}
	return nil
}

// forget drops a deleted workload, but for its count of writes: some tools undo a change by making the object again.
func (r *workloadReconciler) forget(request ctrl.Request, now time.Time) {
	last := r.records.get(request)
	r.kinds.nudge(request.Namespace, last.partner)
	if !now.Before(last.writes.until) {
		r.records.put(r.kind, request, record{})
		r.alarms.cancel(request)
		return
	}
	r.records.put(r.kind, request, record{writes: last.writes})
	r.alarms.ringOutside(request, now, last.writes.until)
}
