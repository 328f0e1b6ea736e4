package brief

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/run"
)

var awkward = rapid.Map(
	rapid.SliceOf(rapid.SampledFrom([]string{"`", "```", "\n", "\r\n", " ", "é", "项", "{{.Role}}", "<b>&", "%s", "## Your task"})),
	func(parts []string) string { return strings.Join(parts, "") })

func TestQuotationIsVerbatimAndCannotBeClosed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkward.Draw(t, "text")
		quoted := Quote(text)
		ticks, _, _ := strings.Cut(quoted, "\n")
		if !strings.Contains(quoted, "\n"+text) || strings.Contains(text, ticks) || !strings.HasSuffix(quoted, "\n"+ticks) {
			t.Fatalf("%q is quoted as %q", text, quoted)
		}
		if name := inlineCode(text); strings.ContainsAny(name, "\r\n") {
			t.Fatalf("%q is named as %q", text, name)
		}
	})
}

func TestClipToFitKeepsShortTextsWholeAndMarksCuts(t *testing.T) {
	const room, mark = 4 * minShare, len("\n[… 100000 bytes cut …]\n")
	long := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(awkward.Draw(t, "text"), rapid.IntRange(1, 40).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(long, 0, 6).Draw(t, "texts")
		kept, total := clipToFit(texts, room), len(strings.Join(texts, ""))
		if size := len(strings.Join(kept, "")); size > room+mark*len(kept) || len(kept) != min(len(texts), 4) {
			t.Fatalf("%d texts are kept, in %d bytes", len(kept), size)
		}
		for i, text := range kept {
			fits := len(texts[i]) <= minShare || total <= room
			if text != texts[i] && (fits || !strings.Contains(text, "bytes cut")) || !utf8.ValidString(text) {
				t.Fatalf("%q became %q", texts[i], text)
			}
		}
	})
}

func TestHugeFileDoesNotHideTheRestOfAPatch(t *testing.T) {
	lock := "diff --git a/lock b/lock\n" + strings.Repeat("+a line\n", 100_000)
	if got := quotePatch(lock+diff+lock, maxText); !strings.Contains(got, diff) || len(got) > maxText+200 {
		t.Errorf("%d bytes, and the small file is there: %v", len(got), strings.Contains(got, diff))
	}
	if got := quotePatch(strings.Repeat(diff, 5000), maxText); !strings.Contains(got, "only their names") || len(got) > maxText+200 {
		t.Errorf("of many small files, %d bytes are shown, ending %q", len(got), got[len(got)-50:])
	}
}

func TestNoMailIsDropped(t *testing.T) {
	task := &run.Task{}
	var mail []run.MailSent
	for i := range 300 {
		mail = append(mail, run.MailSent{From: "web", Text: fmt.Sprintf("<%d>", i) + strings.Repeat("x", 9000)})
		task.Mail = append(task.Mail, &run.Mail{From: "web", Text: mail[i].Text})
	}
	got := Mail(task, mail[1:], "", "inbox")
	for i := 1; i < len(mail); i++ {
		if want := fmt.Sprintf("`inbox` with `{\"number\": %d}` has all of it):\n```\n<%d>", i+1, i); !strings.Contains(got, want) {
			t.Fatalf("no %q in %.300s", want, got)
		}
	}
	if len(got) > 2*maxText {
		t.Errorf("the mail has %d bytes", len(got))
	}
}
