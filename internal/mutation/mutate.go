// Package mutation computes an object's patch: it checks the opt-in labels, gathers facts, evaluates the policies
// and merges their output. The webhook and the CLI share it, so a file gives the same result as the cluster.
//
// Every policy sees the object as submitted. A policy that fails is skipped with a warning, and the others still apply.
package mutation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/globalenv"
	"github.com/podtide/podtide/internal/mutation/kinds"
	"github.com/podtide/podtide/internal/mutation/patch"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/text"
)

// factsTimeout leaves the policies time to run when the API server is slow to answer.
const factsTimeout = 2 * time.Second

// Mutator applies policies to objects. It is safe for concurrent use.
type Mutator struct {
	Policies *policy.Set
	Facts    *facts.Source
}

// Request is an object to mutate.
type Request struct {
	// Object is as decoded by Decode, except that metadata.managedFields may be a json.RawMessage. It is not changed.
	Object map[string]any
	// Namespace may be empty for a kind that has none.
	Namespace string
	UserInfo  authenticationv1.UserInfo
	// Defaulted says that the API server has filled in a pod's defaults. A pod in a file lacks them.
	Defaulted bool
	// OldObject is the stored object in an update, and otherwise nil.
	OldObject map[string]any
}

// Result is the outcome of mutating an object.
type Result struct {
	// Object is the request's object with Patch applied.
	Object map[string]any
	Patch  []patch.Operation
	// Changes say which policy set which field of the object or its pod template.
	Changes []patch.Change
	// Applied names the policies that changed the object, Audited those in audit mode that would have changed or
	// denied it, and Failed those that were skipped because of an error.
	Applied, Audited, Failed []string
	// Failures says why each of Failed was skipped.
	Failures []string
	// TimedOut says that one of Failed was stopped at its deadline.
	TimedOut bool
	// Would says what the audited policies would have done.
	Would    []string
	Warnings []string
	// Denials are the reasons to deny the object. If there are any, it is left unchanged.
	Denials []string
	// Facts are the policies' input.facts.
	Facts facts.Facts
}

// Mutate applies the policies in the order that a cluster does: to a workload itself, and then to its pods.
// An object that no policy sees passes unchanged. It fails only if the namespace can't be read.
func (s *Mutator) Mutate(ctx context.Context, request Request) (Result, error) {
	submitted, result := request.Object, Result{Object: request.Object}
	for _, step := range []func(context.Context, Request) (Result, error){s.MutateObject, s.MutateEphemeralContainers, s.MutatePods} {
		next, err := step(ctx, request)
		if err != nil {
			return Result{Object: submitted}, err
		}
		if result = result.then(next); len(result.Denials) > 0 {
			result.Object, result.Patch, result.Changes, result.Applied = submitted, nil, nil, nil
			break
		}
		request.Object = result.Object
	}
	return result, nil
}

// MutatePods runs the policies that see pods, on a new pod or on a workload's pod template.
func (s *Mutator) MutatePods(ctx context.Context, request Request) (Result, error) {
	target, isTarget := podTarget(request)
	if !isTarget {
		return Result{Object: request.Object}, nil
	}
	result, err := s.run(ctx, request, target)
	return s.sizeWaitContainer(ctx, request, result), err
}

func (s *Mutator) run(ctx context.Context, request Request, target target) (Result, error) {
	result := Result{Object: request.Object}
	factsCtx, done := context.WithTimeout(ctx, factsTimeout)
	defer done()
	visible, namespace, err := s.namespaceOf(factsCtx, request, target)
	if err != nil {
		return result, err
	}
	chosen := result.choosePolicies(s.Policies, namespace, target)
	if len(chosen) == 0 {
		return result, nil
	}
	result.checkMisplacedAnnotations(request.Object, target)
	if result.Facts, err = s.gather(factsCtx, target, namespace); err != nil {
		result.warn("policies ran without some facts: %v", err)
	}

	input := inputFor(target, visible, request.UserInfo, result.Facts)
	var enforced, audited []proposal
	for _, policy := range chosen {
		if !policy.MayMatch(input) {
			continue
		}
		audit := namespace.Mode(policy.Name) == v1alpha1.ModeAudit
		switch proposal := result.evaluate(ctx, target, policy, input, audit); {
		case len(proposal.fragments) == 0:
		case audit:
			audited = append(audited, proposal)
		default:
			enforced = append(enforced, proposal)
		}
	}
	if len(result.Denials) == 0 {
		result.apply(target, enforced, audited, s.Policies.Revision)
	}
	slices.Sort(result.Audited)
	result.Audited = slices.Compact(result.Audited)
	return result, nil
}

func (s *Mutator) gather(ctx context.Context, target target, namespace facts.Namespace) (facts.Facts, error) {
	if target.kind != kinds.Pod {
		return facts.Facts{}, nil
	}
	tolerations, honored := tolerationsForSpread(target.seen)
	// This leaves out generic ephemeral volumes, whose claims are created only once the pod exists.
	claims := namesIn(list(target.seen, "spec", "volumes"), "persistentVolumeClaim", "claimName")
	devices := list(target.seen, "spec", "resourceClaims")
	return s.Facts.Gather(ctx, facts.Query{
		Namespace: namespace.Name, Claims: claims, SchedulerLease: s.Policies.SchedulerLease(),
		RuntimeClass:   stringAt(target.seen, "spec", "runtimeClassName"),
		ResourceClaims: namesIn(devices, "resourceClaimName"), ResourceClaimTemplates: namesIn(devices, "resourceClaimTemplateName"),
		SpreadHonorsTaints: honored, Tolerations: tolerations,
		SkipLiveMirrorLookup: namespace.Mode(globalenv.Policy) != v1alpha1.ModeEnabled,
	})
}

// proposal is what one policy wants the object to contain.
type proposal struct {
	policy    string
	fragments []patch.Fragment
}

// evaluate evaluates a policy, records its messages and returns its fragments.
func (r *Result) evaluate(ctx context.Context, target target, policy *policy.Policy, input policy.Input, audit bool) proposal {
	proposed := proposal{policy: policy.Name}
	decision, err := policy.Evaluate(ctx, input)
	if err != nil {
		r.TimedOut = r.TimedOut || isDeadline(err)
		r.skip(policy.Name, err.Error())
		return proposed
	}
	for _, message := range decision.Warnings {
		r.warn("policy %s: %s", policy.Name, message)
	}
	for _, message := range decision.Denials {
		if audit {
			r.audit(policy.Name, "refuse this: "+message)
		} else {
			r.Denials = append(r.Denials, fmt.Sprintf("policy %s: %s", policy.Name, message))
		}
	}
	for _, object := range decision.Overrides {
		proposed.fragments = append(proposed.fragments, patch.Fragment{Policy: policy.Name, Strength: patch.Override, Object: object})
	}
	for _, object := range decision.Defaults {
		proposed.fragments = append(proposed.fragments, patch.Fragment{Policy: policy.Name, Strength: patch.Default, Object: object})
	}
	proposed.fragments = slices.DeleteFunc(proposed.fragments, func(fragment patch.Fragment) bool { return target.isForOtherKind(fragment.Object) })
	for _, fragment := range proposed.fragments {
		if err := target.Schema.Check(fragment.Object); err != nil {
			r.skip(policy.Name, "it would make the "+target.noun()+" invalid: "+err.Error())
			return proposal{policy: policy.Name}
		}
	}
	if target.Unknown && slices.ContainsFunc(proposed.fragments, func(fragment patch.Fragment) bool { return target.Schema.HasUnknownList(fragment.Object) }) {
		if target.schemaErr != nil {
			r.skip(policy.Name, "its lists can't be merged: "+target.schemaErr.Error())
			return proposal{policy: policy.Name}
		}
		r.warn("policy %s: lists are merged as single values, which a cluster may not do; add the CRD of %s to the input", policy.Name, target.kind)
	}
	return r.keepWritable(target, proposed)
}

func isDeadline(err error) bool { return errors.Is(err, policy.ErrDeadline) }

func (r *Result) apply(target target, enforced, audited []proposal, revision string) {
	merged, enforced := r.mergeValid(target, nil, enforced)
	for _, conflict := range merged.Conflicts {
		if conflict.Winner == conflict.Loser {
			r.warn("policy %s gives %s more than one value", conflict.Winner, conflict.Field)
		} else {
			r.warn("policies %s and %s disagree on %s; %s wins", conflict.Winner, conflict.Loser, conflict.Field, conflict.Winner)
		}
	}
	if len(audited) > 0 {
		wouldBe, _ := r.mergeValid(target, enforced, audited)
		for _, proposal := range audited {
			if fields := fieldsChangedBy(proposal.policy, wouldBe.Changes); fields != "" {
				r.audit(proposal.policy, "change "+fields)
			}
		}
	}
	if len(merged.Patch) == 0 {
		return
	}
	r.Changes, r.Applied = merged.Changes, merged.Policies()
	recorded := r.record(target, merged.Object, enforced, revision)
	r.Object, r.Patch = target.embed(r.Object, recorded.Object, slices.Concat(merged.Patch, recorded.Patch))
}

// mergeValid merges the candidates on top of proposals already accepted, skipping any that would make the pod invalid.
func (r *Result) mergeValid(target target, accepted, candidates []proposal) (patch.Result, []proposal) {
	all := slices.Concat(accepted, candidates)
	if merged, problem := target.mergeAndValidate(all); problem == "" {
		return merged, all
	}
	// One policy may mount a volume that another adds, so rejected candidates are retried until a round accepts none.
	problems := map[string]string{}
	for before := -1; len(accepted) > before; {
		before = len(accepted)
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(candidate proposal) bool {
			with := append(slices.Clone(accepted), candidate)
			if _, problems[candidate.policy] = target.mergeAndValidate(with); problems[candidate.policy] != "" {
				return false
			}
			accepted = with
			return true
		})
	}
	for _, rejected := range candidates {
		r.skip(rejected.policy, "it would make the "+target.noun()+" invalid: "+problems[rejected.policy])
	}
	merged, _ := target.mergeAndValidate(accepted)
	return merged, accepted
}

// fieldsChangedBy lists the first few, since the API server truncates long warnings.
func fieldsChangedBy(policy string, changes []patch.Change) string {
	var fields []string
	for _, change := range changes {
		if change.Policy == policy {
			fields = append(fields, change.Field)
		}
	}
	return text.List(fields)
}

func (r *Result) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Result) skip(policy, why string) {
	r.Failed = append(r.Failed, policy)
	r.Failures = append(r.Failures, why)
	r.warn("policy %s was skipped: %s", policy, why)
}

func (r *Result) audit(policy, would string) {
	r.Audited = append(r.Audited, policy)
	r.Would = append(r.Would, fmt.Sprintf("policy %s would %s", policy, would))
	r.warn("audit: policy %s would %s", policy, would)
}
