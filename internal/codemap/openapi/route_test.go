package openapi_test

import (
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/codemap/openapi"
)

func TestRoutesFindTheirOperations(t *testing.T) {
	router := openapi.NewRouter([]openapi.Operation{
		0: {Method: "GET", Path: "/users"},
		1: {Method: "GET", Path: "/users/{id}"},
		2: {Method: "PUT", Path: "/users/{id}"},
		3: {Method: "GET", Path: "/users/me"},
		4: {Method: "GET", Path: "/admin/users"},
		5: {Method: "POST", Path: "/auth/login"},
		6: {Method: "GET", Path: "/{page}"},
	})
	for _, c := range []struct {
		text, callee string
		want         []int
	}{
		{"https://host:80/v1/users?page=2", "fetch", []int{0}},
		{"{}/users/{}", "fetch", []int{1, 2}},
		{"/users/<int:id>", "put", []int{2}},
		{"GET /users/{id}", "HandleFunc", []int{1}},
		{"%s/users/%d", "Sprintf", []int{1, 2}},
		{"/users/me", "", []int{3}},
		{"/admin/users", "", []int{4}},
		{"/login", "post", []int{5}},
		{"/login", "redirect", nil},
		{"/etc/hosts", "open", nil},
		{"/users", "delete", nil},
	} {
		if got := router.ByRoute(openapi.RouteIn(c.text, c.callee)); !slices.Equal(got, c.want) {
			t.Errorf("%s(%q): got %v, want %v", c.callee, c.text, got, c.want)
		}
	}
}
