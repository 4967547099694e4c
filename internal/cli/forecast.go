package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/kube/manifest"
)

// forecastFlags choose the cluster or the files, the time and the prices of a command that plans.
type forecastFlags struct {
	cluster clusterFlags
	prices  priceFlags
	files   []string
	at      string
	kinds   inputs.ExtraKinds
}

func (f *forecastFlags) addTo(cmd *cobra.Command) {
	f.cluster.addTo(cmd, ownNamespaceUsage)
	f.prices.addTo(cmd)
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, filenameUsage)
	cmd.Flags().StringVar(&f.at, "at", "", "plan for this `time`, such as 2027-03-15T09:00:00Z (default: now)")
	cmd.Flags().StringSliceVar(&f.kinds.Scalable, "scalable", nil, scalableUsage)
	cmd.Flags().StringSliceVar(&f.kinds.Suspendable, "suspendable", nil, suspendableUsage)
	cmd.Flags().BoolVar(&f.kinds.BarePods, "bare-pods", false, barePodsUsage)
}

// addArguments takes them as files, since a shell expands `-f *.yaml` into one flag and further arguments.
func (f *forecastFlags) addArguments(cmd *cobra.Command, arguments []string) error {
	if len(arguments) > 0 && len(f.files) == 0 {
		return fmt.Errorf("%s takes no arguments; to read a file, write -f %s", cmd.Name(), arguments[0])
	}
	f.files = append(f.files, arguments...)
	return nil
}

// options returns everything but the Reader.
func (f *forecastFlags) options(cmd *cobra.Command) (q forecast.Options, err error) {
	q = forecast.Options{OwnNamespace: cmp.Or(f.cluster.namespace, v1alpha1.DefaultNamespace), At: time.Now(), ExtraKinds: f.kinds}
	if _, err := f.kinds.Rules(); err != nil {
		return q, err
	}
	if f.at != "" {
		if q.At, err = time.Parse(time.RFC3339, f.at); err != nil {
			return q, fmt.Errorf("--at %q is not an RFC 3339 time; write one such as 2027-03-15T09:00:00Z or 2027-03-15T10:00:00+01:00", f.at)
		}
	}
	q.Catalog, err = f.prices.load(cmd)
	return q, err
}

// readInto makes the files the input of a forecast.
func (f *forecastFlags) readInto(cmd *cobra.Command, q *forecast.Options) (*manifest.Reader, error) {
	documents, files, err := readDump(cmd, f.files)
	if err != nil {
		return nil, err
	}
	q.Reader, q.Documents = files, documents
	q.HasStatus = func(object client.Object) bool {
		var written struct {
			Status *struct{} `json:"status"`
		}
		document, found := files.Source(object)
		return found && document.Decode(&written) == nil && written.Status != nil
	}
	return files, nil
}

// locateInFiles gives an error about an object that object's file and line.
func locateInFiles(err error, files *manifest.Reader) error {
	if invalid, inObject := errors.AsType[*forecast.ObjectError](err); inObject {
		if document, found := files.Source(invalid.Object); found {
			return document.Errorf(invalid.Field, "%s", invalid.Message)
		}
	}
	return err
}

// source names the input on a page.
func (f *forecastFlags) source() string {
	switch names := strings.Join(f.files, ", "); names {
	case "":
		return "the live cluster"
	case "-":
		return "standard input"
	default:
		return names
	}
}
