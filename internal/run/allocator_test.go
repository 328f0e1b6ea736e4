package run_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/run"
)

func TestAllocatorIsFairAndKeepsItsBounds(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		limits := run.SharedLimits{Slots: 1 + r.IntN(6), Daily: run.Usage{Tokens: r.Int64N(4) * 400}}
		usages, line := randomShares(r)
		var slots int
		var spent, promised int64
		for _, s := range usages {
			slots, spent, promised = slots+s.Slots, spent+s.Spent.Tokens, promised+s.Spent.Tokens+s.Reserved.Tokens
		}
		fits := func(s run.SharedUsage) bool {
			affordable := limits.Daily.Tokens == 0 || promised+s.Request.Reserved.Tokens <= limits.Daily.Tokens
			return slots < limits.Slots && (slots == 0 || affordable)
		}

		allocations := limits.Allocate(usages)
		if limits.Daily.Tokens > 0 && spent >= limits.Daily.Tokens {
			for _, s := range usages {
				i := slices.IndexFunc(allocations, func(a run.Allocation) bool { return a.Run == s.Run })
				if (i >= 0) != s.Eligible || i >= 0 && allocations[i].Input == (run.SlotGranted{}) {
					t.Fatalf("seed %d: the budget is spent, yet the words are %v", seed, allocations)
				}
			}
			continue
		}
		for _, word := range allocations {
			if len(line) == 0 || word != (run.Allocation{Run: line[0].Run, Input: run.SlotGranted{}}) || !fits(line[0]) {
				t.Fatalf("seed %d: %v is out of turn or out of bounds", seed, word)
			}
			slots, promised, line = slots+1, promised+line[0].Request.Reserved.Tokens, line[1:]
		}
		if len(line) > 0 && fits(line[0]) {
			t.Fatalf("seed %d: run %s is left waiting, though it fits", seed, line[0].Run)
		}
	}
}

// randomShares also returns those that wait for a slot, in the order in which they asked.
func randomShares(r *rand.Rand) (usages, line []run.SharedUsage) {
	for i := range 1 + r.IntN(5) {
		s := run.SharedUsage{Run: run.ID(strconv.Itoa(i)), Slots: r.IntN(2), Spent: run.Usage{Tokens: r.Int64N(200)}, Eligible: r.IntN(4) > 0}
		s.Reserved.Tokens = int64(s.Slots) * r.Int64N(200)
		if s.Eligible && r.IntN(4) > 0 {
			s.Request, s.Since = &run.SlotRequested{Reserved: run.Usage{Tokens: r.Int64N(300)}}, epoch.Add(time.Duration(i))
			line = append(line, s)
		}
		usages = append(usages, s)
	}
	r.Shuffle(len(usages), func(i, j int) { usages[i], usages[j] = usages[j], usages[i] })
	return usages, line
}
