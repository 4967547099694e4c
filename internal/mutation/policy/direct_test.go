package policy

import "testing"

func TestTheBuiltInsNeedNoInterpreter(t *testing.T) {
	set, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	for _, policy := range set.Policies {
		if policy.direct == nil {
			t.Errorf("policy %s uses Rego that only the interpreter runs, which would slow every pod", policy.Name)
		}
	}
}
