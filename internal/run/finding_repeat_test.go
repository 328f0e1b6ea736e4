package run

import (
	"os"
	"regexp"
	"strconv"
	"testing"
)

func TestRepeatsAreToldFromOtherDefects(t *testing.T) {
	pairs, err := os.ReadFile("testdata/repeats.pairs")
	if err != nil {
		t.Fatal(err)
	}
	var waived Finding
	for _, m := range regexp.MustCompile(`(?m)^([=+-])(!?) (?:(\S+\.\w+)(?::(\d+))?: )?(.*)$`).FindAllStringSubmatch(string(pairs), -1) {
		line, _ := strconv.Atoi(m[4])
		f := Finding{File: m[3], Line: line, Message: m[5]}
		if m[1] == "=" {
			waived = f
			continue
		}
		if want := (m[1] == "+") != (m[2] == "!"); f.SaysSameAs(waived) != want || waived.SaysSameAs(f) != want {
			t.Errorf("%s\nand %s\nshould match: %v (their overlap is %.2f)", waived, f, want, wordingOf(f.Message).overlap(wordingOf(waived.Message)))
		}
	}
	if waived.Message == "" {
		t.Error("no pair was read")
	}
}
