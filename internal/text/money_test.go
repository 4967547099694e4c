package text_test

import (
	"testing"

	"github.com/podtide/podtide/internal/text"
)

func TestMoneyHasACurrencyAndTwoDecimals(t *testing.T) {
	for amount, want := range map[float64]string{0: "$0.00", 0.096: "$0.10", 1234.5: "$1,234.50", -2: "-$2.00", -0.001: "$0.00", 0.0042: "<$0.01", 0.005: "$0.01", 0.125: "$0.13"} {
		if got := text.Money(amount); got != want {
			t.Errorf("%v gives %s, want %s", amount, got, want)
		}
	}
}
