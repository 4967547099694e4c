package nodes

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestAnInterruptionStartsTheReplacementAndTheDrain(t *testing.T) {
	t.Parallel()
	const interruption, rebalance = "EC2 Spot Instance Interruption Warning", "EC2 Instance Rebalance Recommendation"
	for name, c := range map[string]struct {
		events  []string
		scaling bool
		want    string
	}{
		"an interruption":                                {[]string{interruption}, false, v1alpha1.FailureInterrupted},
		"a rebalance":                                    {[]string{rebalance}, false, v1alpha1.FailureAtRisk},
		"a rebalance in an Auto Scaling group":           {[]string{rebalance}, true, v1alpha1.FailureAtRisk},
		"an interruption overrides an earlier rebalance": {[]string{rebalance, interruption}, false, v1alpha1.FailureInterrupted},
		"an interruption outlasts a later rebalance":     {[]string{interruption, rebalance}, false, v1alpha1.FailureInterrupted},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			aws := cloudtest.StartAWS(t)
			f := aws.Fleet()
			f.Group.Spec.Provider.AWSFleet.InterruptionQueue = f.Group.Name
			if c.scaling {
				f = aws.ScalingGroup(cloudtest.ScalingGroup{})
				f.Group.Spec.Provider.AWSAutoScalingGroup.InterruptionQueue = f.Group.Name
			}
			e := newEnv(t, f)
			id := e.addManually(1)[0]
			e.waitForReady(1)
			e.pod("web", "cpu", "1", func(spec *corev1.PodSpec) { spec.NodeName = e.nodes()[0].Name })
			queue, err := aws.SQS.CreateQueue(e.Context(), &sqs.CreateQueueInput{QueueName: &f.Group.Name})
			e.must(err)
			bodies := []string{"not an event"}
			for _, event := range c.events {
				bodies = append(bodies, fmt.Sprintf(`{"detail-type":%q,"detail":{"instance-id":%q}}`, event, path.Base(id)))
			}
			for _, body := range bodies {
				_, err = aws.SQS.SendMessage(e.Context(), &sqs.SendMessageInput{QueueUrl: queue.QueueUrl, MessageBody: &body})
				e.must(err)
			}
			_, err = e.controllers.interruption.Reconcile(e.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(f.Group)})
			e.must(err)
			e.same("messages deleted", len(bodies), strings.Count(fmt.Sprint(f.Faults.Calls()), "sqs:DeleteMessage"))
			e.same("failure", c.want, e.requests()[0].Status.Failure.Reason)

			e.reconcileAll()
			e.same("cordoned", true, e.nodes()[0].Spec.Unschedulable)
			plan := e.plan()
			if len(plan.Launch) != 1 || len(plan.Launch[0].Replaces) != 1 || plan.Launch[0].Zone != "us-east-1b" {
				t.Fatalf("want one replacement, and not of the offering that was interrupted; the launches are %+v", plan.Launch)
			}
			e.must(e.Create(e.Context(), objects.NewRequest(plan.Launch[0])))
			e.same("launches once that is requested", 0, len(e.plan().Launch))
		})
	}
}
