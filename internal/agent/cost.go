package agent

import (
	"github.com/symphony/symphony/internal/config"
)

// Cost returns the cost of the input and output tokens in US dollars, or zero if price is nil.
func Cost(price *config.Price, input, output int64) float64 {
	if price == nil {
		return 0
	}
	return (float64(input)*price.Input + float64(output)*price.Output) / 1e6
}
