package report_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/report"
)

// jsonKeys returns the path of every key in a type's JSON.
func jsonKeys(path string, t reflect.Type) (keys []string) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		return jsonKeys(path, t.Elem())
	case kind != reflect.Struct, t == reflect.TypeFor[time.Time]():
		return []string{path}
	}
	for i := range t.NumField() {
		field := t.Field(i)
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous && name == "" {
			keys = append(keys, jsonKeys(path, field.Type)...)
		} else if field.IsExported() && name != "-" {
			keys = append(keys, jsonKeys(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return keys
}

// Stores keep summaries, so a new field would stay empty for older runs unless the format changes too.
func TestSummaryFormatChangesWithTheFields(t *testing.T) {
	keys := slices.Concat(jsonKeys("summary", reflect.TypeFor[report.Summary]()), jsonKeys("status", reflect.TypeFor[report.Status]()))
	slices.Sort(keys)
	const want = "format 5 has the keys 929ab52c2d03"
	if got := fmt.Sprintf("format %d has the keys %.6x", report.SummaryFormat, sha256.Sum256([]byte(strings.Join(keys, " ")))); got != want {
		t.Errorf("got %q, want %q: if the keys have changed, raise SummaryFormat, and then update this test", got, want)
	}
}
