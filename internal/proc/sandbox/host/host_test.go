package host_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"API.Stripe.com.": "api.stripe.com", "*.example.com:8443": "*.example.com:8443", "db_1:5432": "db_1:5432",
		"127.0.0.1:80": "localhost:80", "[::1]:80": "localhost:80", "::1": "localhost", "10.0.0.7": "10.0.0.7", "[2001:db8::1]:1": "[2001:db8::1]:1",
		"": "", "*": "", "a.*.com": "", "https://example.com": "", "example.com/path": "", "me@example.com": "", "two words": "", "a..b": "",
		"db:": "", "db:0": "", "db:65536": "", "db:http": "", ":5432": "", "5432": "", "10.0.0.256": "", "10.0.0.0/8": "", "a:1:2": "", "a.com,b.com": "",
	} {
		if h, err := host.Parse(text); h.String() != want || (err == nil) != (want != "") {
			t.Errorf("%q reads as %q (%v), want %q", text, h, err, want)
		}
	}
}

func TestOfURL(t *testing.T) {
	for address, want := range map[string]string{
		"https://example.com/v1": "example.com:443", "postgres://app:p@ss@db/app": "db:5432", "jdbc:postgresql://db:6543/app?ssl=true": "db:6543",
		"sparse+https://crates.example.com/": "crates.example.com:443", "redis://:secret@127.0.0.1": "localhost:6379",
		"file:///etc/passwd": "", "https://*.example.com": "", "example.com": "",
	} {
		if h, ok := host.OfURL(address); ok != (want != "") || ok && h.String() != want {
			t.Errorf("the host of %q is %q (%v), want %q", address, h, ok, want)
		}
	}
}

func TestAHostCoversOnlyItselfAndItsSubdomains(t *testing.T) {
	name := rapid.StringMatching(`[ab]{1,2}(\.[ab]{1,2}){0,2}`)
	rapid.Check(t, func(t *rapid.T) {
		listed, label := host.New(name.Draw(t, "name"), rapid.Uint16().Draw(t, "port")), name.Draw(t, "label")
		if again, err := host.Parse(listed.String()); err != nil || again != listed {
			t.Fatalf("%v reads back as %v (%v)", listed, again, err)
		}
		wildcard, below, beside := listed, listed, listed
		wildcard.Name, below.Name, beside.Name = "*."+listed.Name, label+"."+listed.Name, label+listed.Name
		if !listed.Covers(listed) || listed.Covers(below) || !wildcard.Covers(below) || wildcard.Covers(listed) || wildcard.Covers(beside) {
			t.Fatalf("%v, with %v and %v", listed, below, beside)
		}
		if other := host.New(listed.Name, listed.Port+1); listed.Covers(other) != (listed.Port == 0) {
			t.Fatalf("%v, with %v", listed, other)
		}
	})
}
