package commit

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/run"
)

// Author returns the person who submitted the work of the last task, as "Name <email>". It is empty for an agent's
// work, which is committed in the name of the user who runs Symphony.
func Author(tasks []*run.Task) string { return tasks[len(tasks)-1].LastEnded().Author.Person }

// credits returns the trailers of a commit on which a person has worked. They name each person who submitted work, and
// everyone else whose changes went into it.
func credits(tasks []*run.Task) string {
	var trailers []string
	var personWorked bool
	add := func(key, who string) {
		if trailer := "\n" + key + ": " + oneLine(who); !slices.Contains(trailers, trailer) {
			trailers = append(trailers, trailer)
		}
	}
	for _, t := range tasks {
		if person := t.LastEnded().Author.Person; person != "" {
			add("Symphony-Submitted-By", person)
			personWorked = true
		}
		for _, who := range contributors(t) {
			if personWorked = personWorked || who.Person != ""; who.Person == "" {
				add("Co-authored-by", "Symphony agent "+who.Agent+" <symphony@localhost>")
			} else if who.Person != Author(tasks) {
				add("Co-authored-by", who.Person)
			}
		}
	}
	if !personWorked {
		return ""
	}
	return strings.Join(trailers, "")
}

// contributors returns the authors of the attempts that changed a task's patch, since the patch was last empty.
func contributors(t *run.Task) (authors []run.Author) {
	var digest string
	for _, a := range t.Attempts {
		if a.Work == nil || a.Work.Digest == digest {
			continue
		}
		if digest = a.Work.Digest; digest == "" {
			authors = nil
		} else {
			authors = append(authors, a.Author)
		}
	}
	return authors
}
