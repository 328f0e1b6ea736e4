package main

import (
	"net/url"

	"github.com/tidwall/gjson"
)

// fileDiff returns the request for one file of a change of the run "r".
func fileDiff(change gjson.Result, path string) string {
	return "GET /api/runs/r/file-diff?" + url.Values{"before": {change.Get("before").Str}, "after": {change.Get("after").Str}, "path": {path}}.Encode()
}
