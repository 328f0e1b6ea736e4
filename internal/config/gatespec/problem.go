package gatespec

import "fmt"

// Problem says why a gate that was found in the repository cannot run as it is: it changes files, or it
// never exits.
type Problem struct {
	Gate string `json:"gate"`
	// Run is the gate's command as it was found.
	Run    string `json:"run"`
	Reason string `json:"problem"`
	// Remedy is what to change in the repository.
	Remedy string `json:"remedy"`
	// Adapted is the command that runs instead. If it is empty, the gate is left out.
	Adapted string `json:"adapted,omitempty"`
	// OnlyTests is true if the gate is left out and no other gate runs tests.
	OnlyTests bool `json:"onlyTests,omitempty"`
	// Listed is true if the settings list the gate, which therefore runs as it is.
	Listed bool `json:"listed,omitempty"`
}

func (f Problem) String() string {
	const own = "or list your own `gates` in symphony.yaml"
	switch {
	case f.Listed:
		return fmt.Sprintf("gate %s runs as symphony.yaml lists it, but %s. %s, or change the gate", f.Gate, f.Reason, f.Remedy)
	case f.Adapted != "":
		return fmt.Sprintf("gate %s is adapted, because %s. It runs `%s` instead of `%s`", f.Gate, f.Reason, f.Adapted, f.Run)
	case f.OnlyTests:
		return fmt.Sprintf("no gate would run the tests: gate %s is left out, because %s. %s and commit that, %s", f.Gate, f.Reason, f.Remedy, own)
	}
	return fmt.Sprintf("gate %s is left out, because %s. %s and commit that, %s", f.Gate, f.Reason, f.Remedy, own)
}
