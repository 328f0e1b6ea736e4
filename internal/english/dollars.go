package english

import (
	"fmt"
	"strconv"
)

// Dollars returns an amount such as "$0.25". An amount under a cent keeps two significant digits, as in "$0.0042",
// so that it does not read as nothing.
func Dollars(usd float64) string {
	if usd <= 0 || usd >= 0.01 {
		return fmt.Sprintf("$%.2f", usd)
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", usd), 64) // It parses what it has just printed.
	return "$" + strconv.FormatFloat(rounded, 'f', -1, 64)
}
