package union

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// grammar is a [language], compiled. Conflicts are rare, so it is compiled for each one and not when the program starts.
type grammar struct {
	// header matches a text that has only imports and what may precede them. inList matches such a text if it ends
	// among the members of a statement.
	header, inList *regexp.Regexp
	// statement and member match the lines of one import at the start of a text, with the comments above them.
	statement, member    *regexp.Regexp
	comment, name, order *regexp.Regexp
}

func (l language) compile() grammar {
	const nothing = `[^\s\S]`
	opening, member := cmp.Or(l.opening, nothing), cmp.Or(l.member, nothing)
	header := `^(?:\s|` + l.comment + `|` + l.preamble + `|` + l.statement + `)*`
	item := func(code string) *regexp.Regexp {
		return regexp.MustCompile(`^(?:[ \t]*(?:` + l.comment + `)(?:\r?\n)??)*[ \t]*(?:` + code + `)[ \t]*(?:\r?\n|` + l.comment + `)`)
	}
	return grammar{
		header:    regexp.MustCompile(header + `$`),
		inList:    regexp.MustCompile(header + `(?:` + opening + `)(?:\s|` + l.comment + `|` + member + `)*$`),
		statement: item(l.statement), member: item(member),
		comment: regexp.MustCompile(`(` + quoted + `)|` + l.comment), name: regexp.MustCompile(l.name), order: regexp.MustCompile(l.order),
	}
}

// imports is an insertion in which both sides add only imports.
type imports struct {
	grammar
	before, after string
	landed, yours []group
}

// group is a run of imports that no blank line divides.
type group struct {
	items []string
	// end is the blank line after the group, if it has one.
	end string
}

// readImports returns false unless both sides add only imports, to the imports at the top of the file. So a line in a
// string, a comment or a function never counts.
func (l language) readImports(in insertion) (imports, bool) {
	g := l.compile()
	// A diff may show an inserted statement as starting in the middle of its neighbour, if their first lines are equal.
	// Then the insertion is moved up, line by line.
	before, landed, yours, after := lines(in.before), lines(in.landed), lines(in.yours), ""
	for {
		if found, ok := g.read(strings.Join(before, ""), strings.Join(landed, ""), strings.Join(yours, "")); ok {
			found.after = after
			return found, true
		}
		if len(before) == 0 || len(landed) == 0 || len(yours) == 0 {
			return imports{}, false
		}
		line := before[len(before)-1]
		if landed[len(landed)-1] != line || yours[len(yours)-1] != line {
			return imports{}, false
		}
		before, after = before[:len(before)-1], line+after
		landed, yours = append([]string{line}, landed[:len(landed)-1]...), append([]string{line}, yours[:len(yours)-1]...)
	}
}

func (g grammar) read(before, landed, yours string) (imports, bool) {
	item := g.statement
	if !g.header.MatchString(before) {
		if item = g.member; !g.inList.MatchString(before) {
			return imports{}, false
		}
	}
	found := imports{grammar: g, before: before, landed: groups(landed, item), yours: groups(yours, item)}
	return found, found.landed != nil && found.yours != nil
}

// groups splits a text into the imports that item matches. It returns nil if the text has anything else.
func groups(text string, item *regexp.Regexp) []group {
	all := []group{{}}
	for text != "" {
		last, next := &all[len(all)-1], strings.SplitAfterN(text, "\n", 2)[0]
		if isBlank(next) {
			last.end = next
			all = append(all, group{})
		} else if next = item.FindString(text); strings.HasSuffix(next, "\n") {
			last.items = append(last.items, next)
		} else {
			return nil
		}
		text = text[len(next):]
	}
	return all
}

// join returns the text up to the end of the insertion, with the imports of both sides. It returns false if two
// different imports define the same name.
func (im imports) join() (string, bool) {
	var landed []*string
	for _, g := range im.landed {
		for i := range g.items {
			landed = append(landed, &g.items[i])
		}
	}
	for i, g := range im.yours {
		var added []string
		for _, item := range g.items {
			switch absorbed, ok := im.absorb(landed, item); {
			case !ok:
				return "", false
			case !absorbed:
				added = append(added, item)
			}
		}
		im.yours[i].items = added
	}
	joined := im.landed
	for i, g := range im.yours {
		if i == len(joined) {
			joined = append(joined, group{})
		}
		joined[i] = group{im.interleave(joined[i].items, g.items), cmp.Or(joined[i].end, g.end)}
	}
	text := im.before
	for _, g := range joined {
		text += strings.Join(g.items, "") + g.end
	}
	return text + im.after, true
}

// absorb reports whether one of the landed imports covers an import too. A landed statement that lists members from
// the same source is extended to cover it. ok is false if the import clashes with a landed import.
func (g grammar) absorb(landed []*string, item string) (absorbed, ok bool) {
	for _, own := range landed {
		if sameWords(*own, item) {
			return true, true
		}
		if both, ok := g.joinLists(*own, item); ok {
			*own = both
			return true, true
		}
	}
	names := g.names(item)
	return false, !slices.ContainsFunc(landed, func(own *string) bool {
		return sameWords(g.code(*own), g.code(item)) || slices.ContainsFunc(g.names(*own), func(name string) bool { return slices.Contains(names, name) })
	})
}

// joinLists joins two statements that differ only in the members between their first and last lines.
func (g grammar) joinLists(landed, yours string) (string, bool) {
	a, b := lines(landed), lines(yours)
	if len(a) < 3 || len(b) < 3 || a[0] != b[0] || a[len(a)-1] != b[len(b)-1] || !g.inList.MatchString(a[0]) {
		return "", false
	}
	members, ok := g.read(a[0], strings.Join(a[1:len(a)-1], ""), strings.Join(b[1:len(b)-1], ""))
	if !ok {
		return "", false
	}
	members.after = a[len(a)-1]
	return members.join()
}

// interleave keeps the order of each side. If both sides are sorted, so is the result.
func (g grammar) interleave(landed, yours []string) (both []string) {
	for len(landed) > 0 && len(yours) > 0 {
		if g.sortKey(yours[0]) < g.sortKey(landed[0]) {
			both, yours = append(both, yours[0]), yours[1:]
		} else {
			both, landed = append(both, landed[0]), landed[1:]
		}
	}
	return slices.Concat(both, landed, yours)
}

func (g grammar) sortKey(item string) string {
	code := g.code(item)
	if parts := g.order.FindStringSubmatch(code); parts != nil {
		return strings.Join(parts[1:], "")
	}
	return code
}

// code returns an import without its comments.
func (g grammar) code(item string) string {
	return strings.TrimSpace(g.comment.ReplaceAllString(item, "$1"))
}

func (g grammar) names(item string) (names []string) {
	for _, parts := range g.name.FindAllStringSubmatch(g.code(item), -1) {
		if name := strings.Join(parts[1:], ""); name != "" {
			names = append(names, name)
		}
	}
	return names
}
