package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/text"
)

// A group's conditions besides Ready. Each is present only while it holds.
const (
	conditionContested     = "Contested"
	conditionMisconfigured = "Misconfigured"
	conditionUnlisted      = "MachinesUnlisted"
	conditionBackingOff    = "BackingOff"
)

func ready(reason, message string) metav1.Condition {
	return metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

func notReady(reason, message string) metav1.Condition {
	return metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// isBadNews is false of a pause, which someone asked for.
func isBadNews(condition metav1.Condition) bool {
	bad := (condition.Type == v1alpha1.ConditionReady) != (condition.Status == metav1.ConditionTrue)
	return bad && condition.Reason != "Paused" && condition.Reason != "DryRun"
}

func failed(err error) metav1.Condition {
	switch denied, isDenied := errors.AsType[*cloud.AccessDeniedError](err); {
	case !isDenied:
		return notReady("ProviderFailed", err.Error())
	case denied.Credentials:
		return notReady("CredentialsRefused", err.Error())
	}
	return notReady("PermissionDenied", err.Error())
}

func (g *groups) readiness(group *v1alpha1.NodeGroup, offerings []offering.Offering) metav1.Condition {
	required := offering.Requirements(group)
	switch denied := g.surveys.deniedWrite(group, g.now()); {
	case denied != nil:
		return failed(denied)
	case len(offerings) == 0:
		return notReady("NoOfferings", "the cloud offers no machine that meets spec.zones and spec.requirements")
	case !slices.ContainsFunc(offerings, func(o offering.Offering) bool { return required(o.Node(group, "")) }):
		return notReady("NoOfferings", fmt.Sprintf("none of the group's %d offerings meets spec.requirements", len(offerings)))
	case g.options.DryRun:
		return notReady("DryRun", "Podtide runs with --dry-run, so plans are reported and not carried out")
	case group.Spec.Paused:
		return notReady("Paused", "spec.paused is set, so plans are reported and not carried out")
	}
	return ready("Ready", "")
}

// reportCensus writes what the cloud said into the group's status.
func (g *groups) reportCensus(ctx context.Context, c *census) error {
	var contest, unlisted string
	if rival := g.rival(ctx, c); rival != "" && !g.paused(c.group) {
		contest = fmt.Sprintf("%s also scales this group, and the two will undo each other's work; stop it, or set spec.paused", rival)
		ctrl.LoggerFrom(ctx).Error(nil, contest)
	}
	if len(c.unlisted) > 0 && c.Upgrading == "" {
		unlisted = fmt.Sprintf("the cloud does not list these machines in the group, though their nodes are Ready, so Podtide leaves them running: %s", text.List(c.unlisted))
	}
	var status *v1alpha1.CloudStatus
	if c.group.Spec.Provider.Simulated == nil {
		inUse := map[string]bool{}
		for _, machine := range c.Machines {
			inUse[machine.Machine] = true
		}
		status = &v1alpha1.CloudStatus{Name: c.Name, MinSize: c.MinSize, Upgrading: c.Upgrading, PicksZoneFrom: c.PicksZoneFrom}
		status.Offered, status.Omitted = offering.Publish(c.Offerings, func(machine string) bool { return inUse[machine] })
	}
	return g.updateStatus(ctx, c.group, func(group *v1alpha1.NodeGroup) {
		g.set(group, g.readiness(group, c.Offerings))
		g.warn(group, conditionContested, "AnotherAutoscaler", contest)
		g.warn(group, conditionMisconfigured, "CloudSettings", strings.Join(c.Warnings, ". "))
		g.warn(group, conditionUnlisted, "NotInGroup", unlisted)
		group.Status.Cloud, group.Status.UnlistedMachines = status, c.unlisted
	})
}

func (g *groups) setReady(ctx context.Context, group *v1alpha1.NodeGroup, condition metav1.Condition) error {
	return g.updateStatus(ctx, group, func(group *v1alpha1.NodeGroup) { g.set(group, condition) })
}

// warn sets a condition that is present only while there is a message.
func (e *edges) warn(group *v1alpha1.NodeGroup, conditionType, reason, message string) {
	if message == "" {
		meta.RemoveStatusCondition(&group.Status.Conditions, conditionType)
		return
	}
	e.set(group, metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: message})
}

// set also raises a Warning when bad news first comes.
func (e *edges) set(group *v1alpha1.NodeGroup, condition metav1.Condition) {
	const longestMessage = 4096
	condition.ObservedGeneration, condition.LastTransitionTime = group.Generation, metav1.NewTime(e.now())
	condition.Message = text.Truncate(condition.Message, longestMessage)
	if meta.SetStatusCondition(&group.Status.Conditions, condition) && isBadNews(condition) {
		e.event(group, corev1.EventTypeWarning, condition.Reason, "Check", condition.Message)
	}
}

// noteWrite passes on the result of a call that changes the cloud. A refusal becomes the group's condition.
func (e *edges) noteWrite(group *v1alpha1.NodeGroup, err error) error {
	recordCloudError(group, err)
	if _, denied := errors.AsType[*cloud.AccessDeniedError](err); (denied || err == nil) && e.surveys.noteWrite(group, err, e.now()) {
		e.askForCensus(group)
	}
	return err
}

func (e *edges) askForCensus(group *v1alpha1.NodeGroup) {
	select {
	case e.recheck <- event.GenericEvent{Object: group}:
	default:
	}
}
