// Package compare implements `podtide policy diff`: it shows how each object would be mutated differently
// under another set of policies. It never writes.
package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubecache "github.com/podtide/podtide/internal/kube/cache"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/text"
)

// Report is the result of `podtide policy diff`. Its JSON form is public API.
type Report struct {
	// Compared counts the pods, workloads and Ingresses.
	Compared int       `json:"compared"`
	Altered  []Altered `json:"altered"`
}

// Altered is an object for which the two sets of policies give different results.
type Altered struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Diff is a unified diff of the mutated object's YAML.
	Diff string `json:"diff"`
	// NewMessages and GoneMessages each begin with "deny: " or "warn: ".
	NewMessages  []string `json:"newMessages"`
	GoneMessages []string `json:"goneMessages"`
}

// Comparison builds a Report.
type Comparison struct {
	From, To *policy.Set
	Facts    *facts.Source
	Report   Report
}

// Add compares one object. It skips kinds that policies don't see.
func (c *Comparison) Add(ctx context.Context, object map[string]any) error {
	named := unstructured.Unstructured{Object: object}
	if named.GetKind() != "Pod" && mutation.Template(object) == nil && !mutation.IsIngress(object) {
		return nil
	}
	altered := Altered{Kind: named.GetKind(), Namespace: cmp.Or(named.GetNamespace(), metav1.NamespaceDefault), Name: named.GetName()}
	request := mutation.Request{Object: object, Namespace: altered.Namespace}
	before, beforeErr := (&mutation.Mutator{Policies: c.From, Facts: c.Facts}).Mutate(ctx, request)
	after, afterErr := (&mutation.Mutator{Policies: c.To, Facts: c.Facts}).Mutate(ctx, request)
	err := cmp.Or(beforeErr, afterErr, ctx.Err())
	if err == nil {
		altered.Diff, err = text.DiffObjects(fmt.Sprintf("%s %s/%s", altered.Kind, altered.Namespace, altered.Name), before.Object, after.Object)
	}
	if err != nil {
		return err
	}
	altered.NewMessages, altered.GoneMessages = messagesOnlyIn(after, before), messagesOnlyIn(before, after)
	if c.Report.Compared++; altered.Diff != "" || len(altered.NewMessages)+len(altered.GoneMessages) > 0 {
		c.Report.Altered = append(c.Report.Altered, altered)
	}
	return nil
}

func messagesOnlyIn(result, other mutation.Result) []string {
	messages := []string{}
	add := func(prefix string, these, others []string) {
		for _, message := range these {
			if !slices.Contains(others, message) {
				messages = append(messages, prefix+message)
			}
		}
	}
	add("deny: ", result.Denials, other.Denials)
	add("warn: ", result.Warnings, other.Warnings)
	return messages
}

var liveKinds = []schema.GroupVersionKind{
	{Group: "apps", Version: "v1", Kind: "Deployment"},
	{Group: "apps", Version: "v1", Kind: "StatefulSet"},
	{Group: "apps", Version: "v1", Kind: "DaemonSet"},
	{Group: "apps", Version: "v1", Kind: "ReplicaSet"},
	{Group: "batch", Version: "v1", Kind: "CronJob"},
	{Group: "batch", Version: "v1", Kind: "Job"},
	{Version: "v1", Kind: "ReplicationController"},
	{Version: "v1", Kind: "Pod"},
	{Group: "networking.k8s.io", Version: "v1", Kind: "Ingress"},
}

// AddCluster compares a cluster's objects, in one namespace or in all. It skips an object whose owner is itself compared.
func (c *Comparison) AddCluster(ctx context.Context, reader client.Reader, namespace string) error {
	for _, kind := range liveKinds {
		empty := &unstructured.UnstructuredList{}
		empty.SetGroupVersionKind(kind)
		for list, err := range kubecache.Pages(ctx, reader, empty, client.InNamespace(namespace)) {
			if err != nil {
				return fmt.Errorf("list %s objects: %w", kind.Kind, err)
			}
			for i := range list.Items {
				if err := c.addLive(ctx, &list.Items[i]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *Comparison) addLive(ctx context.Context, item *unstructured.Unstructured) error {
	owner := metav1.GetControllerOf(item)
	if owner != nil && slices.ContainsFunc(liveKinds, func(kind schema.GroupVersionKind) bool {
		return kind == schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	}) {
		return nil
	}
	object, err := mutation.Encode(item)
	if err != nil {
		return err
	}
	if item.GetKind() == "Pod" {
		object = mutation.AsSubmitted(object)
	}
	delete(object, "status")
	unstructured.RemoveNestedField(object, "metadata", "managedFields")
	return c.Add(ctx, object)
}
