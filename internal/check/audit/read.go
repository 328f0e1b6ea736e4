package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
)

var errNoReport = errors.New("its output holds no report")

// decodeAll reads JSON values that follow one another.
func decodeAll[T any](output []byte) (all []T, err error) {
	for in := json.NewDecoder(bytes.NewReader(output)); in.More(); {
		var value T
		if err := in.Decode(&value); err != nil {
			return nil, fmt.Errorf("its output cannot be read: %w", err)
		}
		all = append(all, value)
	}
	return all, nil
}

// jsonError returns the error message that npm and pnpm print as JSON.
func jsonError(output []byte) string {
	var said struct {
		Message string
		Error   struct{ Message, Summary string }
	}
	_ = json.Unmarshal(output, &said)
	return lastWords(cmp.Or(said.Message, said.Error.Message, said.Error.Summary))
}

// nodeAdvisory is an advisory of the npm registry, as npm, pnpm and Yarn 1 print it.
type nodeAdvisory struct {
	Name                 string
	Module               string `json:"module_name"`
	Title, URL, Severity string
}

func (a nodeAdvisory) advisory() Advisory {
	return Advisory{path.Base(a.URL), cmp.Or(a.Module, a.Name), fmt.Sprintf("%s: %s", a.Severity, a.Title)}
}

func readNode(output []byte) (found []Advisory, err error) {
	reports, err := decodeAll[struct {
		Vulnerabilities map[string]struct{ Via []json.RawMessage } // npm
		Advisories      map[string]nodeAdvisory                    // pnpm
		Type            string                                     // Yarn
		Data            json.RawMessage
	}](output)
	complete := false
	for _, r := range reports {
		complete = complete || r.Vulnerabilities != nil || r.Advisories != nil || r.Type == "auditSummary"
		for _, v := range r.Vulnerabilities {
			for _, via := range v.Via {
				// A bare name is a dependency that has an entry of its own.
				if a := (nodeAdvisory{}); json.Unmarshal(via, &a) == nil {
					found = append(found, a.advisory())
				}
			}
		}
		for _, a := range r.Advisories {
			found = append(found, a.advisory())
		}
		if data := (struct{ Advisory nodeAdvisory }{}); r.Type == "auditAdvisory" && json.Unmarshal(r.Data, &data) == nil {
			found = append(found, data.Advisory.advisory())
		}
	}
	if !complete {
		return nil, cmp.Or(err, errNoReport)
	}
	return found, nil
}

// readBerry reads the output of Yarn 4, which is empty if there are no advisories.
func readBerry(output []byte) (found []Advisory, err error) {
	lines, err := decodeAll[struct {
		Value    string
		Children struct{ Issue, URL, Severity string }
	}](output)
	for _, l := range lines {
		if l.Value != "" {
			found = append(found, nodeAdvisory{Name: l.Value, Title: l.Children.Issue, URL: l.Children.URL, Severity: l.Children.Severity}.advisory())
		}
	}
	return found, err
}

// readGo reads the output of govulncheck. Like govulncheck, it keeps only the advisories that the code can
// reach. It drops those of the standard library, which come with the toolchain and not with a change.
func readGo(output []byte) (found []Advisory, err error) {
	messages, err := decodeAll[struct {
		Config  *struct{}
		OSV     struct{ ID, Summary string }
		Finding struct {
			OSV   string
			Trace []struct{ Module, Function string }
		}
	}](output)
	if len(messages) == 0 || messages[0].Config == nil {
		return nil, cmp.Or(err, errNoReport)
	}
	summaries := map[string]string{}
	for _, m := range messages {
		summaries[m.OSV.ID] = m.OSV.Summary
		if trace := m.Finding.Trace; len(trace) > 0 && trace[0].Function != "" && trace[0].Module != "stdlib" {
			found = append(found, Advisory{m.Finding.OSV, trace[0].Module, summaries[m.Finding.OSV]})
		}
	}
	return found, nil
}

func readOSV(output []byte) (found []Advisory, err error) {
	var report struct {
		Results *[]struct {
			Packages []struct {
				Package         struct{ Name string }
				Vulnerabilities []struct{ ID, Summary string }
			}
		}
	}
	if json.Unmarshal(output, &report) != nil || report.Results == nil {
		return nil, errNoReport
	}
	for _, result := range *report.Results {
		for _, p := range result.Packages {
			for _, v := range p.Vulnerabilities {
				found = append(found, Advisory{v.ID, p.Package.Name, v.Summary})
			}
		}
	}
	return found, nil
}
