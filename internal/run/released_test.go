package run_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

var release = flag.Bool("release", false, "add new fields to testdata/released.fields")

// Stores hold events, and scripts read them and the status. So a field that has
// been released keeps its name and type, and the list of them only grows.
func TestReleasedFieldsStay(t *testing.T) {
	const file = "testdata/released.fields"
	now := fields{}
	now.add("status", reflect.TypeFor[report.Status]())
	for name, body := range run.Bodies {
		now.add(name, reflect.TypeOf(body))
	}
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	released := strings.Fields(string(text))
	for _, field := range released {
		if !now[field] {
			t.Errorf("%s is gone, or has another type", field)
		}
	}
	if !t.Failed() && len(now) > len(released) {
		if !*release {
			t.Fatal("there are new fields: add them with -release")
		}
		if err := os.WriteFile(file, []byte(strings.Join(slices.Sorted(maps.Keys(now)), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// fields holds paths into JSON with their types, such as "status/tasks/*/id:string".
type fields map[string]bool

func (f fields) add(path string, t reflect.Type) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		f.add(path, t.Elem())
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		f[path+":"+t.Name()] = true
	case kind == reflect.Slice || kind == reflect.Map:
		f[path+":"+kind.String()] = true
		f.add(path+"/*", t.Elem())
	case kind == reflect.Struct:
		f[path+":object"] = true
		for field := range t.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Anonymous && name == "":
				f.add(path, field.Type)
			case field.IsExported() && name != "-":
				f.add(path+"/"+cmp.Or(name, field.Name), field.Type)
			}
		}
	default:
		f[path+":"+kind.String()] = true
	}
}
