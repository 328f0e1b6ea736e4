package run

import "math/bits"

// recentResults has a bit for each of the latest results of some kind. The bit is set for a bad result.
type recentResults uint

const rememberedResults = 10

func (r *recentResults) add(bad bool) {
	if *r = *r << 1 % (1 << rememberedResults); bad {
		*r++
	}
}

// count returns how many of the results were bad.
func (r *recentResults) count() int { return bits.OnesCount(uint(*r)) }
