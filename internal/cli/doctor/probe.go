package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/facts"
)

const (
	probeName = "podtide-doctor"
	// These limit the search for a namespace where the user can create a Deployment, and the dry runs in such namespaces.
	maxNamespaces = 50
	maxDryRuns    = 3
)

// warnings records whether a response carried a warning from the webhook.
type warnings struct{ fromPodtide bool }

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.fromPodtide = w.fromPodtide || strings.HasPrefix(text, "podtide: ")
}

// probe makes the API server call the webhook, because the user's computer may not be able to reach it.
func (g *gatherer) probe(ctx context.Context, configuration *registrationv1.MutatingWebhookConfiguration, ownNamespace string) Read[Probe] {
	namespaces := read(g, "list Namespaces", func() ([]string, error) { return g.optedIn(ctx, configuration, ownNamespace) })
	if len(namespaces.Value) == 0 {
		return Read[Probe]{MissingPermission: namespaces.MissingPermission}
	}
	outcome, dryRuns := Read[Probe]{MissingPermission: "create Deployments in an opted-in namespace, which a dry run needs"}, 0
	for _, namespace := range namespaces.Value[:min(len(namespaces.Value), maxNamespaces)] {
		if !g.mayDeploy(ctx, namespace) {
			continue
		}
		outcome = read(g, "make a dry run in "+namespace, func() (Probe, error) { return g.dryRun(ctx, namespace) })
		// An earlier admission plugin may reject the dry run in one namespace and allow it in the next.
		if dryRuns++; outcome.Value.Answered || outcome.Value.Rejection == "" || dryRuns == maxDryRuns {
			break
		}
	}
	return outcome
}

func (g *gatherer) optedIn(ctx context.Context, configuration *registrationv1.MutatingWebhookConfiguration, ownNamespace string) (names []string, err error) {
	if len(configuration.Webhooks) == 0 {
		return nil, nil
	}
	sent, err := metav1.LabelSelectorAsSelector(configuration.Webhooks[0].NamespaceSelector)
	if err != nil {
		return nil, err
	}
	var list corev1.NamespaceList
	if err := g.client.List(ctx, &list, client.MatchingLabelsSelector{Selector: sent}); err != nil {
		return nil, err
	}
	for i := range list.Items {
		if namespace := &list.Items[i]; namespace.DeletionTimestamp == nil && facts.NamespaceOf(namespace, ownNamespace).OptedIn() {
			names = append(names, namespace.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// mayDeploy checks RBAC separately, because a rejection by a quota or a policy is also a 403.
func (g *gatherer) mayDeploy(ctx context.Context, namespace string) bool {
	return read(g, "review your own access", func() (bool, error) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "create", Group: appsv1.GroupName, Resource: "deployments"},
		}}
		err := g.client.Create(ctx, review)
		return review.Status.Allowed, err
	}).Value
}

// dryRun asks to skip a policy that doesn't exist, so that the webhook always answers with a warning. It uses a Deployment,
// because Pod Security, quotas and LimitRanges may reject a pod, and a rejection hides whether the webhook was called.
func (g *gatherer) dryRun(ctx context.Context, namespace string) (Probe, error) {
	labels := map[string]string{"app": probeName}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: probeName + "-"},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{v1alpha1.AnnotationSkip: probeName}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: probeName, Image: "registry.k8s.io/pause:3.10"}}},
		}},
	}
	err := g.client.Create(ctx, deployment, client.DryRunAll)
	probe := Probe{Namespace: namespace, Answered: g.warnings.fromPodtide}
	if rejection, isRejection := errors.AsType[*apierrors.StatusError](err); isRejection {
		probe.Rejection, err = rejection.Error(), nil
	}
	return probe, err
}
