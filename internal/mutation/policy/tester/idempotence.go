package tester

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/patch"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/text"
)

// samples let a policy that has no pair be checked too.
//
//go:embed samples.yaml
var samples []byte

func inputsOf(pairs []pair) ([]input, error) {
	own, err := parseInput("Podtide's samples", samples)
	inputs := make([]input, 0, len(pairs)+1)
	for _, pair := range pairs {
		inputs = append(inputs, pair.before)
	}
	return append(inputs, own), err
}

// settles runs one policy alone, twice. The API server calls again whenever a later webhook changes a pod.
func settles(ctx context.Context, set *policy.Set, own *policy.Policy, inputs []input) policy.TestResult {
	result := policy.TestResult{Name: "policy " + own.Name + " leaves its own output alone", Position: own.Position}
	alone := set.Only(own)
	for _, in := range inputs {
		for i, document := range in.documents {
			first, err := in.shape(ctx, alone, document, in.objects[i])
			// This is no failure: run alone, a policy may lack what another adds.
			if len(first.Failures) > 0 && !result.Skipped {
				result.Skipped = true
				result.Note = fmt.Sprintf("run alone, it is skipped for %s in %s: %s", title(document), document.File, first.Failures[0])
			}
			if err != nil || len(first.Patch) == 0 {
				continue // Its pair reports the error.
			}
			second, err := in.shape(ctx, alone, document, first.Object)
			if err != nil || len(second.Patch) == 0 {
				continue
			}
			difference, _ := text.DiffObjects(title(document), first.Object, second.Object) // Decoded JSON always encodes.
			result.Skipped, result.Note = false, ""
			result.Failure = fmt.Sprintf("a second run changes %s of %s in %s again; make the rule skip what it has done\n%s",
				second.Changes[0].Field, title(document), document.File, difference)
			return result
		}
	}
	return result
}

// Check is policy.Check for Podtide's input and kinds. It also runs the policies on the pairs,
// which shows the unknown fields of fragments that are computed.
func Check(ctx context.Context, files policy.Files) (*policy.Set, error) {
	set, err := policy.Check(files, mutation.InputSchema(), patch.Pod(), patch.Ingress())
	if err != nil {
		return set, err
	}
	pairs, err := pairsIn(files)
	if err != nil {
		return nil, err
	}
	inputs, err := inputsOf(pairs)
	if err != nil {
		return nil, err
	}
	for _, own := range set.Policies {
		for _, in := range inputs {
			if err := checkOutput(ctx, set.Only(own), in); err != nil {
				return set, fmt.Errorf("%s: %w", own.Position, err)
			}
		}
	}
	return set, ctx.Err()
}

func checkOutput(ctx context.Context, alone *policy.Set, in input) error {
	for i, document := range in.documents {
		shaped, err := in.shape(ctx, alone, document, in.objects[i])
		if err != nil {
			return err
		}
		if added := mutation.AddedUnknownFields(in.objects[i], shaped.Object); len(added) > 0 {
			return fmt.Errorf("there is no field %s, which the policy gives %s in %s", added[0], title(document), document.File)
		}
	}
	return nil
}
