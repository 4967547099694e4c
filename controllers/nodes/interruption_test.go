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
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestANoticeStartsTheReplacementAndTheDrain(t *testing.T) {
	t.Parallel()
	const interruption, rebalance = "EC2 Spot Instance Interruption Warning", "EC2 Instance Rebalance Recommendation"
	for name, c := range map[string]struct {
		events  []string
		scaling bool
		want    string
	}{
		"an interruption":                             {[]string{interruption}, false, v1alpha1.FailureInterrupted},
		"a rebalance":                                 {[]string{rebalance}, false, v1alpha1.FailureAtRisk},
		"a rebalance in an Auto Scaling group":        {[]string{rebalance}, true, v1alpha1.FailureAtRisk},
		"an interruption outranks a rebalance before": {[]string{rebalance, interruption}, false, v1alpha1.FailureInterrupted},
		"and one after":                               {[]string{interruption, rebalance}, false, v1alpha1.FailureInterrupted},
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
			w := newWorld(t, f)
			id := w.byHand(1)[0]
			w.ready(1)
			w.pod("web", "cpu", "1", func(spec *corev1.PodSpec) { spec.NodeName = w.nodes()[0].Name })
			queue, err := aws.SQS.CreateQueue(w.Context(), &sqs.CreateQueueInput{QueueName: &f.Group.Name})
			w.must(err)
			bodies := []string{"not an event"}
			for _, event := range c.events {
				bodies = append(bodies, fmt.Sprintf(`{"detail-type":%q,"detail":{"instance-id":%q}}`, event, path.Base(id)))
			}
			for _, body := range bodies {
				_, err = aws.SQS.SendMessage(w.Context(), &sqs.SendMessageInput{QueueUrl: queue.QueueUrl, MessageBody: &body})
				w.must(err)
			}
			_, err = (&notices{w.process}).Reconcile(w.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(f.Group)})
			w.must(err)
			w.same("messages deleted", len(bodies), strings.Count(fmt.Sprint(f.Faults.Calls()), "sqs:DeleteMessage"))
			w.same("failure", c.want, w.requests()[0].Status.Failure.Reason)

			w.look()
			w.same("cordoned", true, w.nodes()[0].Spec.Unschedulable)
			plan := w.plan()
			if len(plan.Launch) != 1 || len(plan.Launch[0].Replaces) != 1 || plan.Launch[0].Zone != "us-east-1b" {
				t.Fatalf("want one replacement, and not of the offering that was interrupted; the launches are %+v", plan.Launch)
			}
			w.must(w.Create(w.Context(), requestFor(plan.Launch[0])))
			w.same("launches once that is requested", 0, len(w.plan().Launch))
		})
	}
}
