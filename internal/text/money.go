package text

import (
	"math"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Money formats US dollars, the currency of the clouds' price lists, as in "$1,234.50".
func Money(amount float64) string {
	sign := ""
	if math.Round(amount*100) < 0 {
		sign = "-"
	}
	return message.NewPrinter(language.English).Sprintf("%s$%.2f", sign, math.Abs(amount))
}
