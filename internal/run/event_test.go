package run_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/run"
)

func TestEveryBodyIsRegistered(t *testing.T) {
	var declared, registered []string
	files, _ := filepath.Glob("*.go")
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil && fn.Name.Name == "apply" {
				declared = append(declared, fn.Recv.List[0].Type.(*ast.Ident).Name)
			}
		}
	}
	for _, body := range run.Bodies {
		registered = append(registered, reflect.TypeOf(body).Name())
	}
	slices.Sort(declared)
	slices.Sort(registered)
	if !slices.Equal(declared, registered) {
		t.Errorf("declared:\n%v\nregistered:\n%v", declared, registered)
	}
}

func TestEventsRoundTrip(t *testing.T) {
	for name, zero := range run.Bodies {
		full := reflect.New(reflect.TypeOf(zero)).Elem()
		fill(full)
		for _, body := range []run.Body{zero, full.Interface().(run.Body)} {
			var read run.Event
			written := run.Event{Seq: 7, Time: epoch, Task: "api", Body: body}
			if err := json.Unmarshal([]byte(toJSON(written)), &read); err != nil || read.Type() != name || !reflect.DeepEqual(read, written) {
				t.Errorf("%s: wrote %+v\nread %+v, %v", name, written, read, err)
			}
		}
	}
}

// fill sets every field that is stored.
func fill(v reflect.Value) {
	if _, ok := v.Interface().(time.Time); ok {
		v.Set(reflect.ValueOf(epoch))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fill(value)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString("té<x>t")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(3).Convert(v.Type()))
	}
}

func TestNewerEventsAreRefused(t *testing.T) {
	for _, stored := range []string{
		`{"seq": 1, "type": "run.teleported", "version": 1, "data": {}}`,
		`{"seq": 1, "type": "run.created", "version": 99, "data": {}}`,
	} {
		if err := json.Unmarshal([]byte(stored), new(run.Event)); err == nil || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("%s: got %v", stored, err)
		}
	}
}

// The owner holds a question as it was asked. A person's process has read it
// from the log, where bytes that are not UTF-8 were replaced.
func TestAnswerFindsItsQuestionDespiteBadBytes(t *testing.T) {
	s := newScene(t)
	s.play("task a", "task b", "start", "fault a caf\xe9")
	var answered run.Event
	stored := toJSON(run.Event{Seq: s.Seq + 1, Time: s.now, Body: run.PersonAnswered{Verb: run.Retry, Question: s.Questions[0]}})
	s.check(json.Unmarshal([]byte(stored), &answered))
	if s.Apply(answered); len(s.Questions) > 0 {
		t.Errorf("still open: %v", s.Questions)
	}
}
