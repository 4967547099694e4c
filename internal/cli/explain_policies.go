package cli

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/revision"
	"github.com/podtide/podtide/internal/mutation/unmutated"
)

// policyStatus is the policies' section of `podtide status`. Its JSON form is public contract.
type policyStatus struct {
	revision.Status
	MissedPods unmutated.Report `json:"missedPods"`
}

func readPolicyStatus(ctx context.Context, reader client.Reader, ownNamespace string) (policyStatus, error) {
	ownNamespace = cmp.Or(ownNamespace, v1alpha1.DefaultNamespace)
	stored, storedErr := revision.Read(ctx, reader, ownNamespace)
	missedPods, missedErr := unmutated.Read(ctx, reader, ownNamespace)
	return policyStatus{stored.Status, missedPods}, cmp.Or(storedErr, missedErr)
}

func (s policyStatus) print(p *report.Printer) {
	p.Heading("Policies")
	if s.Source == "" {
		p.Line("  No webhook has reported a revision.")
		return
	}
	p.Line("  Serving %s from %s", cmp.Or(s.Revision, "nothing"), s.Source)
	if s.Refused != "" {
		p.Line("  Revision %s is refused:", s.Refused)
	} else if s.Problem != "" {
		p.Line("  The source can't be read:")
	}
	p.Lines("    ", s.Problem)
	if s.MissedPods.Count == 0 {
		return
	}
	p.Heading("Pods admitted unshaped: %d, of which %d stuck, at %s", s.MissedPods.Count, s.MissedPods.Stuck, report.Time(s.MissedPods.CheckedAt.Time))
	p.Table([]string{"POD", "LACKS", "STUCK"}, report.Rows(s.MissedPods.Pods, func(pod unmutated.Pod) []string {
		return []string{pod.Pod, cmp.Or(strings.Join(pod.Policies, ","), "(would be refused)"), strconv.FormatBool(pod.Stuck)}
	}))
}

// shaping is the policies' section of `podtide explain pod`. Its JSON form is public contract.
type shaping struct {
	// Revision shaped the pod, and is empty if none did. The reasons come from Serving.
	Revision string                 `json:"revision"`
	Serving  string                 `json:"serving"`
	Policies []mutation.Explanation `json:"policies"`
	// Note says why only the pod's own record is shown.
	Note string `json:"note,omitempty"`
}

func explainShaping(ctx context.Context, reader client.Reader, pod *corev1.Pod, ownNamespace string) (shaping, error) {
	s := shaping{Revision: pod.Annotations[v1alpha1.AnnotationRevision]}
	set := &policy.Set{}
	stored, err := revision.Read(ctx, reader, ownNamespace)
	if err == nil {
		set, err = stored.Policies()
	}
	// A tenant may not read Podtide's namespace, and can still see what was done to the pod.
	if apierrors.IsForbidden(err) || errors.Is(err, revision.ErrNoneStored) {
		set, s.Note = &policy.Set{}, err.Error()
	} else if err != nil {
		return s, err
	}
	object, err := mutation.Encode(pod)
	if err != nil {
		return s, err
	}
	mutator := mutation.Mutator{Policies: set, Facts: facts.FromCluster(facts.Cached(reader), reader, ownNamespace, frozen(time.Now()))}
	s.Serving = set.Revision
	s.Policies, err = mutator.Explain(ctx, object)
	return s, err
}

func (s shaping) print(p *report.Printer) {
	switch {
	case s.Revision == "":
		p.Heading("Policies: none changed this pod")
	case s.Revision == s.Serving || s.Serving == "":
		p.Heading("Policies: shaped at revision %s", s.Revision)
	default:
		p.Heading("Policies: shaped at revision %s; the reasons are those of %s, which serves now", s.Revision, s.Serving)
	}
	var rows [][]string
	for _, explained := range s.Policies {
		for _, field := range explained.Fields {
			if removed, isRemoval := strings.CutPrefix(field, "-"); isRemoval {
				rows = append(rows, []string{explained.Policy, "removed " + removed})
			} else {
				rows = append(rows, []string{explained.Policy, "set " + field})
			}
		}
		if explained.Reason != "" {
			rows = append(rows, []string{explained.Policy, explained.Reason})
		}
	}
	p.Table([]string{"POLICY", "WHAT IT DID, OR WHY NOT"}, rows)
	p.Lines("  ", s.Note)
}
