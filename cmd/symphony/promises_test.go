package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// keepsLedger begins a scripted agent whose run [user.auditPromises] can judge. Each
// turn leaves a stray process, and each attempt a note. The agent calls finish last.
const keepsLedger = `#!/bin/sh
echo '{"usage": {"inputTokens": 0}}' > "$SYMPHONY_REPORT" # So a turn that is cut short gets no estimate.
setsid sleep 999 &
case $SYMPHONY_ROLE in developer) mkdir -p notes && echo note > notes/$SYMPHONY_TASK-$SYMPHONY_ATTEMPT ;; esac
echo "began $SYMPHONY_ROLE $SYMPHONY_TASK $SYMPHONY_ATTEMPT" >> "$LEDGER"
finish() {
	echo '{"usage": {"inputTokens": 100}}' > "$SYMPHONY_REPORT"
	echo "finished $SYMPHONY_ROLE $SYMPHONY_TASK $SYMPHONY_ATTEMPT" >> "$LEDGER"
	exit
}
`

// noRed is the gate of such a run.
const noRed = `if grep -r --include='*.txt' -e BUG -e '^<<<<<<<' .; then exit 1; fi`

// auditPromises holds the finished run "r" against what its agents wrote in their
// ledgers. Every process of theirs has mark in its environment.
func (u *user) auditPromises(mark string, ledgers ...string) {
	u.Helper()
	u.expectGreenClones(noRed)
	status, landed := u.status(), map[string]int{}
	for commit := range strings.FieldsSeq(u.exits(0, "git", "rev-list", "main..symphony/r")) {
		for task := range strings.FieldsSeq(u.exits(0, "git", "log", "-1", "--format=%(trailers:key=Symphony-Task,valueonly)", commit)) {
			landed[task]++
		}
	}
	for _, task := range status.Tasks {
		if landed[task.ID] != 1 || task.State != "done" {
			u.Errorf("task %s is %s, and landed %d times", task.ID, task.State, landed[task.ID])
		}
	}

	var entries []string
	for _, ledger := range ledgers {
		text, _ := os.ReadFile(ledger) // A machine may have had no job.
		entries = slices.AppendSeq(entries, strings.Lines(string(text)))
	}
	files, counts := strings.Fields(u.exits(0, "git", "ls-tree", "-r", "--name-only", "symphony/r")), map[string]int{}
	for i, entry := range entries {
		var what, role, task, attempt string
		_, err := fmt.Sscan(entry, &what, &role, &task, &attempt)
		u.check(err)
		if counts[what]++; role == "developer" && slices.Contains(entries[:i], entry) {
			u.Errorf("an attempt was made twice: %s", entry)
		}
		if note := "notes/" + task + "-" + attempt; role == "developer" && !slices.Contains(files, note) {
			u.Errorf("%s is lost", note)
		}
	}

	u.auditBills(counts["finished"], status.Tokens)
	u.until("the end of every process", func() bool { return len(processesWith(mark)) == 0 })
}

// auditBills expects each finished turn to cost the 100 tokens that it reported. One
// that died before its report is charged no more than that, and never its reservation.
func (u *user) auditBills(finished, spent int) {
	u.Helper()
	var heard, billed int
	for _, e := range u.events("attempt.ended", "consult.ended") {
		var ended struct {
			Job  int
			Turn struct{ Ending string }
			Bill spending
		}
		u.check(json.Unmarshal(e.Data, &ended))
		least, most := 0, 100
		if ended.Turn.Ending == "finished" {
			heard, least = heard+1, 100
		}
		if billed += ended.Bill.Tokens; ended.Bill.Tokens < least || ended.Bill.Tokens > most {
			u.Errorf("job %d is billed %d tokens, not %d to %d", ended.Job, ended.Bill.Tokens, least, most)
		}
	}
	if heard != finished || spent != billed {
		u.Errorf("agents finished %d turns, and the log has %d; %d tokens are spent, and %d billed", finished, heard, spent, billed)
	}
}

// expectWorkAhead expects some attempt of the run "r" to have started on work that had not landed.
func (u *user) expectWorkAhead() {
	u.Helper()
	for _, e := range u.events("attempt.started") {
		var started struct{ Ahead []string }
		if u.check(json.Unmarshal(e.Data, &started)); len(started.Ahead) > 0 {
			return
		}
	}
	u.Error("no task worked ahead")
}

func (u *user) until(what string, holds func() bool) {
	u.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			u.Fatalf("waited in vain for %s", what)
		}
	}
}

func processesWith(setting string) []string {
	all, _ := filepath.Glob("/proc/[0-9]*/environ")
	return slices.DeleteFunc(all, func(file string) bool {
		environ, _ := os.ReadFile(file)
		return !bytes.Contains(environ, []byte(setting+"\x00"))
	})
}
