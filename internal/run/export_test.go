package run

import (
	"maps"
	"slices"
)

// Bodies maps the name of each type of event to its zero body.
var Bodies = bodies

func EventTypes() []string { return slices.Sorted(maps.Keys(bodies)) }
