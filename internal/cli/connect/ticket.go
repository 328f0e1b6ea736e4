package connect

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/symphony/symphony/internal/delivery"
)

var (
	linearTicket = regexp.MustCompile(`^(?:https://linear\.app/[^/]+/issue/)?([A-Za-z][A-Za-z0-9]*-\d+)(?:/.*)?$`)
	githubTicket = regexp.MustCompile(`^(?:#|https?://(?:www\.)?([^/:]+)[^/]*/([^/]+/[^/]+)/issues/)?([1-9]\d{0,8})(?:[/?#].*)?$`)
)

func (s *Services) parseTicket(text string) (delivery.Ref, error) {
	linear, github := linearTicket.FindStringSubmatch(text), githubTicket.FindStringSubmatch(text)
	switch {
	case text == "":
		return delivery.Ref{}, nil
	case linear != nil:
		return delivery.Ref{Tracker: delivery.Linear, Key: strings.ToUpper(linear[1])}, nil
	case github == nil:
		return delivery.Ref{}, fmt.Errorf("--issue %.80q: give a Linear identifier such as ENG-123, a GitHub issue's number, or the address of either", text)
	case s.github.Repo == "":
		s.github.Repo = github[2]
	case github[2] != "" && !strings.EqualFold(github[2], s.github.Repo):
		return delivery.Ref{}, fmt.Errorf("--issue: that issue is in %s, and this repository is %s: run Symphony in a checkout of that one", github[2], s.github.Repo)
	}
	s.issueHost = strings.ToLower(github[1])
	return delivery.Ref{Tracker: delivery.GitHub, Key: github[3]}, nil
}
