package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/config"
)

const schedulerConfiguration = "scheduler/config.yaml"

// install applies everything in config, including the simulated provider's permissions.
func (s *Sandbox) install(ctx context.Context) error {
	objects, err := readManifests(config.Manifests)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if object.GetKind() == "MutatingWebhookConfiguration" && object.GetName() == v1alpha1.WebhookConfiguration {
			if err := callWebhooksAt(s.ports.url("https", admissionPort), object); err != nil {
				return err
			}
		}
		if err := s.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object)); err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			if err := poll(ctx, func(ctx context.Context) error { return s.served(ctx, object) }, nil); err != nil {
				return fmt.Errorf("%s is not served: %w", object.GetName(), err)
			}
		}
	}
	return nil
}

// served returns nil once a client can discover and list a CRD's resources.
func (s *Sandbox) served(ctx context.Context, crd *unstructured.Unstructured) error {
	kind, _, err := unstructured.NestedString(crd.Object, "spec", "names", "listKind")
	if err != nil {
		return err
	}
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	return s.client.List(ctx, &list)
}

// readManifests returns the objects to apply, namespaces first.
func readManifests(files fs.FS) ([]*unstructured.Unstructured, error) {
	var namespaces, others []*unstructured.Unstructured
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == schedulerConfiguration {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
			object := &unstructured.Unstructured{}
			switch err := decoder.Decode(&object.Object); {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return fmt.Errorf("config/%s: %w", name, err)
			case object.GetKind() == "Namespace":
				namespaces = append(namespaces, object)
			case len(object.Object) > 0:
				others = append(others, object)
			}
		}
	})
	return slices.Concat(namespaces, others), err
}

// callWebhooksAt replaces each webhook's Service, which has no route in a sandbox, with a URL of the same path.
func callWebhooksAt(server string, object *unstructured.Unstructured) error {
	var configuration admissionv1.MutatingWebhookConfiguration
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &configuration)
	if err != nil {
		return fmt.Errorf("read the webhook configuration: %w", err)
	}
	for i, webhook := range configuration.Webhooks {
		url := server
		if service := webhook.ClientConfig.Service; service != nil && service.Path != nil {
			url += *service.Path
		}
		configuration.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{URL: &url}
	}
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&configuration)
	return err
}
