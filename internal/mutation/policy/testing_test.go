package policy

import (
	"testing"
	"time"
)

func TestARegoTestThatRunsOutOfTimeSaysSo(t *testing.T) {
	defer func(usual time.Duration) { testTimeout = usual }(testTimeout)
	testTimeout = time.Millisecond
	const endless = "package p_test\nlist := numbers.range(1, 2000)\ntest_a if { some a in list; some b in list; some c in list; a + b + c < 0 }"
	suite, err := NewSuite(Files{Content: map[string][]byte{"p_test.rego": []byte(endless)}})
	if err != nil {
		t.Fatal(err)
	}
	if results, err := suite.RunRego(t.Context()); err != nil || len(results) != 1 || !results[0].TimedOut || results[0].Failure == "" {
		t.Errorf("got %+v, %v", results, err)
	}
}
