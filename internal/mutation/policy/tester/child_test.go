package tester_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/tester"
)

func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], tester.ChildArguments) {
		os.Exit(m.Run())
	}
	if err := tester.Child(context.Background(), os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestTheChildsResult(t *testing.T) {
	for test, want := range map[string]string{
		"test_a if true":          "",
		"test_a if false":         "mine/p_test.rego:2: test_a: the test failed",
		"test_a if {":             "mine/p_test.rego:2: ",
		"test_a if time.now_ns()": "mine/p_test.rego:2: time.now_ns is not allowed",
		"big := sprintf(`%999999d`, [1])\ntest_a if count([concat(``, [big, `a`]) | some _ in numbers.range(1, 1000)])": "memory limit of 256 MiB",
	} {
		err := tester.RunInChild(t.Context(), policy.Files{Root: "mine", Content: map[string][]byte{"p_test.rego": []byte("package p_test\n" + test)}})
		refusal, refused := errors.AsType[*tester.Refusal](err)
		if want == "" && err != nil || want != "" && (!refused || !strings.Contains(refusal.Reason, want)) {
			t.Errorf("%s: got %v, want %q", test, err, want)
		}
	}
}

func TestATimeoutDoesNotRefuseTheRevision(t *testing.T) {
	const slow = "package podtide.policies.slow\nlist := numbers.range(1, 2000)\nwarn contains `w` if { some a in list; some b in list; some c in list; a + b + c < 0 }"
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {schedulerName: own, containers: [{name: a, image: a}]}}\n"
	files := policy.Files{Root: "mine", Content: map[string][]byte{"slow.rego": []byte(slow), "p.before.yaml": []byte(pod), "p.after.yaml": []byte(pod)}}
	isRefusal := func(err error) bool { return errors.As(err, new(*tester.Refusal)) }

	if err := tester.RunInChild(t.Context(), files); err == nil || isRefusal(err) || !strings.Contains(err.Error(), "deadline") {
		t.Errorf("a pair whose policy was stopped at its deadline gives the %T %v", err, err)
	}
	files.Content["p_test.rego"] = []byte("package p_test\ntest_a if false")
	if err := tester.RunInChild(t.Context(), files); !isRefusal(err) {
		t.Errorf("with a test that fails as well, it gives the %T %v", err, err)
	}
	tester.SetTimeLimit(t, time.Millisecond)
	if err := tester.RunInChild(t.Context(), files); err == nil || isRefusal(err) || !strings.Contains(err.Error(), "limit of 1ms") {
		t.Errorf("tests that were stopped at their limit give the %T %v", err, err)
	}
}

func TestEachRecipePassesItsChecksAndCoversItself(t *testing.T) {
	recipes, err := filepath.Glob("../../../../examples/recipes/*/tests")
	if err != nil || len(recipes) < 9 {
		t.Fatalf("found %d recipes: %v", len(recipes), err)
	}
	for _, tests := range recipes {
		files, err := policy.ReadDirectory(filepath.Dir(tests))
		_, checkErr := tester.Check(t.Context(), files)
		report, runErr := tester.Run(t.Context(), files)
		if err := errors.Join(err, checkErr, runErr, report.Failure()); err != nil || report.Covered() < 100 {
			t.Errorf("%s: coverage %+v: %v", files.Root, report.Coverage, err)
		}
	}
}
