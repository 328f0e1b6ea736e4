package command

import (
	"errors"
	"fmt"
	"os"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/run"
)

const (
	reportForm = `{"summary": "…", "why": "…", "dependencies": ["…"], "risks": ["…"], "usage": {"inputTokens": 0, "outputTokens": 0, "usd": 0}}`
	maxReport  = 256 << 10
)

// readReport takes a missing report for an empty one, which is no error.
func readReport(path string, price *config.Price) (run.Report, *run.Usage, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return run.Report{}, nil, nil
	case err != nil:
		return run.Report{}, nil, err
	case !info.Mode().IsRegular() || info.Size() > maxReport:
		return run.Report{}, nil, fmt.Errorf("it must be a file of at most %d KB", maxReport>>10)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return run.Report{}, nil, err
	}
	return agent.ParseReport(data, price)
}
