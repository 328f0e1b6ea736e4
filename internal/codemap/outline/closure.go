package outline

import (
	"slices"
	"strings"
)

// A closure is the graph of which locals in a file mention which others.
type closure struct {
	inShape, inBody map[*local][]*local
	// imports are the imported names in each local's signature.
	imports map[*local][]TypeUse
	visit   int
}

// maxTypes limits the imported types that are recorded for one signature.
const maxTypes = 32

func newClosure(locals map[string]*local) *closure {
	c := &closure{inShape: map[*local][]*local{}, inBody: map[*local][]*local{}, imports: map[*local][]TypeUse{}}
	for _, l := range locals {
		for _, dotted := range distinct(l.inShape) {
			switch name, rest, _ := strings.Cut(dotted, "."); {
			case locals[name] == nil:
			case locals[name].imported != nil:
				c.imports[l] = append(c.imports[l], TypeUse{Name: locals[name].imported.Dot(rest).clone()})
			default:
				c.inShape[l] = append(c.inShape[l], locals[name])
			}
		}
		for _, name := range distinct(l.inBody) {
			if locals[name] != nil {
				c.inBody[l] = append(c.inBody[l], locals[name])
			}
		}
	}
	return c
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// reachable returns from, and every local that edges lead to from there.
func (c *closure) reachable(from *local, edges map[*local][]*local) []*local {
	c.visit++
	from.visited = c.visit
	all := []*local{from}
	for i := 0; i < len(all); i++ {
		for _, next := range edges[all[i]] {
			if next.visited != c.visit {
				next.visited, all = c.visit, append(all, next)
			}
		}
	}
	return all
}

func (c *closure) shape(from *local) (version uint64, types []TypeUse) {
	types = from.types
	for _, l := range c.reachable(from, c.inShape) {
		version += l.shape
		for _, t := range c.imports[l] {
			if len(types) < maxTypes && !slices.Contains(types, t) {
				types = append(slices.Clip(types), t)
			}
		}
	}
	// Two types that mention each other reach the same locals. The extra term keeps their versions different.
	return version + 31*from.shape, types
}

// parts returns the local's own parts, if it has any, with the signatures that it mentions.
func (c *closure) parts(from *local) []uint64 {
	if from.parts == nil {
		return nil
	}
	parts := slices.Clone(from.parts)
	for _, l := range c.reachable(from, c.inShape)[1:] {
		parts = append(parts, l.shape)
	}
	slices.Sort(parts)
	return parts
}

func (c *closure) body(from *local) (sum uint64) {
	for _, l := range c.reachable(from, c.inBody) {
		sum += l.body
	}
	return sum
}
