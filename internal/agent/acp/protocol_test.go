package acp_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/acp"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// Parts of scripts for beFake.
const (
	hello       = "< initialize\n= {\"protocolVersion\":1,\"agentCapabilities\":{\"loadSession\":true}}\n"
	created     = "< session/new\n= {\"sessionId\":\"s\"}\n"
	prompted    = hello + created + "< session/prompt\n"
	endTurn     = "= {\"stopReason\":\"end_turn\"}\n"
	systemError = `~ {"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}` + "\n"
	forever     = "$ sleep 999\n"
	options     = `"options":[{"optionId":"always","kind":"allow_always","name":""},{"optionId":"no","kind":"reject_once","name":""},{"optionId":"yes","kind":"allow_once","name":""}]`
)

func chunk(text string) string {
	return fmt.Sprintf(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%q}}`, text)
}

func say(text string) string { return "~ " + chunk(text) + "\n" }

func tool(kind, status string) string {
	return fmt.Sprintf(`~ {"sessionUpdate":%q,"toolCallId":"1","title":"gates","status":%q}`+"\n", kind, status)
}

func total(used int, usd float64) string {
	return fmt.Sprintf(`~ {"sessionUpdate":"usage_update","used":%d,"size":99,"cost":{"amount":%g,"currency":"USD"}}`+"\n", used, usd)
}

// grown is the cost of a turn for which the program has reported dollars, and only the size of its context.
func grown(tokens int64, usd float64) run.Cost {
	return run.Cost{Usage: run.Usage{Tokens: tokens, USD: usd}, Estimated: run.Usage{Tokens: tokens}}
}

func request(t *testing.T) agent.Request {
	return agent.Request{
		Place:   proc.Place{Dir: t.TempDir(), Env: proc.Named(os.Environ(), "PATH")},
		Journal: agent.Journal(t.TempDir()), Prompt: "The task.", Timeout: time.Minute,
	}
}

// outcome is a turn, its transcript, and what the fake program was sent.
type outcome struct {
	run.Turn
	transcript, onMessage string
}

func runTurn(ctx context.Context, t *testing.T, cfg config.Agent, req agent.Request) outcome {
	t.Helper()
	var transcript strings.Builder
	req.Transcript = &transcript
	turn, err := newAgent(t, cfg, []string{"MY_KEY=mine", "OTHER_KEY=other"}).Run(ctx, req)
	if err != nil {
		t.Fatal(err)
	}
	heard, _ := os.ReadFile(filepath.Join(req.Place.Dir, "heard"))
	return outcome{turn, transcript.String(), string(heard)}
}

func TestEndings(t *testing.T) {
	t.Parallel()
	const refused = `? "toolCall":{"toolCallId":"1","kind":"execute"},` + options + "\n= {\"stopReason\":\"cancelled\"}\n< session/prompt\n"
	const stumbles = "< session/new\n" + `! {"code":-32603,"message":"Internal error: service failure"}` + "\n"
	for name, c := range map[string]struct {
		script string
		ending run.Ending
		detail string
	}{
		"answers and exits at once": {prompted + say("ok") + endTurn, run.Finished, ""},
		"answers and never exits":   {prompted + say("ok") + endTurn + forever, run.Finished, ""},
		"does nothing":              {prompted + endTurn, run.Errored, "without saying or doing anything"},
		"runs out of tokens":        {prompted + say("o") + `= {"stopReason":"max_tokens"}`, run.Errored, "max_tokens"},
		"fails":                     {prompted + `! {"code":-32603,"message":"Internal error: disk on fire"}` + "\n" + forever, run.Errored, "disk on fire"},
		"dies in the middle":        {prompted + "$ echo out of memory >&2; kill -9 $PPID", run.Crashed, "SIGKILL)\nout of memory"},
		"dies at the start":         {"$ echo no such flag >&2", run.Crashed, "no such flag"},
		"needs a login":             {hello + "< session/new\n" + `! {"code":-32000,"message":"Authentication required"}` + "\n" + forever, run.Denied, "sign in"},
		"fails to open once":        {hello + stumbles + created + "< session/prompt\n" + say("ok") + endTurn, run.Finished, ""},
		"fails to open twice":       {hello + stumbles + stumbles + forever, run.Errored, "service failure"},
		"speaks another version":    {"< initialize\n= {\"protocolVersion\":2}\n" + forever, run.Denied, "version 2"},
		"sends an endless line":     {prompted + "$ cat /dev/zero", run.Crashed, "64 MB"},
		"dies offline at the start": {"$ echo npm error code EAI_AGAIN >&2", run.Away, "EAI_AGAIN"},
		"dies after such words":     {prompted + "$ echo curl: connection refused >&2; kill -9 $PPID", run.Crashed, "connection refused"},
		"writes about errors":       {prompted + say("API Error: 429 and connection refused are handled, and so is You've hit your limit.") + endTurn, run.Finished, ""},
		"says that it is limited":   {prompted + say("You've hit your weekly limit · resets Jan 2, 9am") + endTurn, run.RateLimited, "resets Jan 2"},
		"says that it is unpaid":    {prompted + say("You're out of usage credits") + endTurn, run.Denied, "billing"},
		"fails after such words":    {prompted + say("I got a 429: rate limit.") + systemError + endTurn, run.Errored, "the model call failed"},
		"shows its error and its context": {
			prompted + say("Overloaded") + total(900, 0) + `! {"code":-32603,"message":"Overloaded"}` + "\n" + forever, run.Away, "Overloaded",
		},
		"keeps asking": {prompted + strings.Repeat(refused, 7), run.Errored, "kept asking"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := runTurn(t.Context(), t, fake(c.script), request(t)); got.Ending != c.ending || !strings.Contains(got.Detail, c.detail) ||
				(c.ending == run.Finished || name == "keeps asking") != (got.Cost.Tokens > 0) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAProgramThatIsNotInstalledGoesToAPerson(t *testing.T) {
	t.Parallel()
	cfg := config.Agent{ACP: []string{"no-such-agent"}}
	if got := runTurn(t.Context(), t, cfg, request(t)); got.Ending != run.Denied {
		t.Errorf("got %+v", got)
	}
	if _, err := newAgent(t, cfg, nil).Probe(t.Context(), proc.Place{}); err == nil || !strings.Contains(err.Error(), "install it") {
		t.Errorf("got %v", err)
	}
}

func TestNoiseIsLoggedAndSkipped(t *testing.T) {
	t.Parallel()
	got := runTurn(t.Context(), t, fake(`$ echo Welcome; echo '{"level":"info"}'; printf 'Loading...'`+"\n"+prompted+
		`~ {"sessionUpdate":"from_the_future"}`+"\n"+
		`$ echo '{"jsonrpc":"2.0","id":7,"method":"fs/read_text_file","params":{}}'`+"\n<\n"+
		say("ok")+endTurn), request(t))
	if got.Ending != run.Finished || got.Output != "ok" {
		t.Errorf("got %+v", got)
	}
	expectAll(t, "the transcript", got.transcript, "Welcome", `"level"`, "Loading...")
	expectAll(t, "what it heard", got.onMessage, "-32601")
}

func TestOutputIsTheLastMessage(t *testing.T) {
	t.Parallel()
	got := runTurn(t.Context(), t, fake(prompted+say("I will look.")+tool("tool_call", "completed")+
		say("The ")+say("answer.")+tool("tool_call", "completed")+say("\n")+endTurn), request(t))
	if got.Output != "The answer." {
		t.Errorf("got %q", got.Output)
	}
}

func TestSilenceEndsATurnUnlessAToolIsRunning(t *testing.T) {
	t.Parallel()
	cfg := fake(prompted + tool("tool_call", "in_progress") + "$ sleep 1.5\n" + tool("tool_call_update", "completed") + say("green") +
		"< session/cancel\n" + `= {"stopReason":"cancelled"}`)
	cfg.Silence = document.Duration(700 * time.Millisecond)
	if got := runTurn(t.Context(), t, cfg, request(t)); got.Ending != run.TimedOut || got.Output != "green" || !strings.Contains(got.Detail, "nothing for 700ms") {
		t.Errorf("got %+v", got)
	}
}

func TestAProgramThatStopsReadingCannotBlockTheDeadline(t *testing.T) {
	t.Parallel()
	req := request(t)
	req.Prompt, req.Timeout = strings.Repeat("x", 1<<20), 500*time.Millisecond
	if got := runTurn(t.Context(), t, fake(hello+created+forever), req); got.Ending != run.TimedOut {
		t.Errorf("got %+v", got)
	}
}

func TestAProgramThatNeverStartsIsQuoted(t *testing.T) {
	t.Parallel()
	a := newAgent(t, fake("$ echo Open this page to sign in >&2\n"+forever), nil)
	acp.SetStartup(a, time.Second)
	if got, err := a.Run(t.Context(), request(t)); err != nil || got.Ending != run.TimedOut || !regexp.MustCompile(`(?s)did not open a session.*Open this page`).MatchString(got.Detail) {
		t.Errorf("got %+v", got)
	}
}

func TestAStoppedTurnStillCountsWhatItSpent(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	req := request(t)
	req.Policy.Shell, req.OnCost = true, func(run.Cost) { stop() }
	cfg := fake(prompted + tool("tool_call", "in_progress") + "< session/cancel\n" + `? "toolCall":{"toolCallId":"1"},` + options + "\n" +
		`= {"stopReason":"cancelled","usage":{"inputTokens":30,"outputTokens":10,"cachedReadTokens":60,"totalTokens":100}}`)
	cfg.Price = &config.Price{Input: 1e6, Output: 2e6}
	got := runTurn(ctx, t, cfg, req)
	if got.Ending != run.Stopped || got.Cost == nil || *got.Cost != (run.Cost{Usage: run.Usage{Tokens: 40, USD: 56}}) {
		t.Errorf("got %+v with %+v", got, got.Cost)
	}
	expectAll(t, "what it heard", got.onMessage, `"outcome":"cancelled"`)
}

func TestTotalsAreRunningAndCarryAcrossALoad(t *testing.T) {
	t.Parallel()
	var told []run.Cost
	req := request(t)
	req.OnCost = func(u run.Cost) { told = append(told, u) }
	place := req.Place
	first := runTurn(t.Context(), t, fake(prompted+say("ok")+total(1, 1)+total(3, 3)+total(6, 6)+endTurn), req)
	if want := []run.Cost{grown(1, 1), grown(3, 3), grown(6, 6)}; !slices.Equal(told, want) || *first.Cost != want[2] {
		t.Fatalf("told %v, and got %+v", told, first.Cost)
	}

	// More history than the SDK can queue.
	history := fmt.Sprintf("$ yes '%s' | head -n 5000\n", update(chunk("old")))
	for usd, want := range map[float64]float64{10: 4, 2: 2} { // the second program has started again from nothing
		req = request(t)
		req.Place, req.Session, req.FollowUp = place, first.Session, "/fix it"
		second := runTurn(t.Context(), t, fake(hello+"< session/load\n"+history+total(6, 6)+"= {}\n< session/prompt\n"+say("new")+total(10, usd)+endTurn), req)
		if second.Output != "new" || *second.Cost != grown(4, want) || strings.Contains(second.transcript, "old") {
			t.Errorf("got %+v with %+v", second.Turn, second.Cost)
		}
		expectAll(t, "what it heard", second.onMessage, `"Task:\n/fix it"`)
	}
}

func TestUntilItsCostIsKnownATurnIsPricedLikeTheEarlierOnes(t *testing.T) {
	t.Parallel()
	const unpriced = `~ {"sessionUpdate":"usage_update","used":2,"size":99}` + "\n"
	a := newAgent(t, fake(prompted+say("ok")+total(1, 0)+unpriced+total(4, 6)+endTurn), nil)
	var told []float64
	for range 2 {
		req := request(t)
		req.OnCost = func(u run.Cost) { told = append(told, u.USD) }
		if _, err := a.Run(t.Context(), req); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(told, []float64{0, 6, 3, 6}) {
		t.Errorf("told %v", told)
	}
}

func TestASessionIsKeptOnlyWhileItIsWorthContinuing(t *testing.T) {
	t.Parallel()
	earlier := request(t)
	session := runTurn(t.Context(), t, fake(prompted+say("ok")+endTurn), earlier).Session
	for name, c := range map[string]struct{ script, want string }{
		"it kills its program":      {hello + "< session/load\n", ""},
		"the program never started": {"", session},
		"its prompt was refused":    {hello + "< session/load\n= {}\n< session/prompt\n" + `! {"code":429,"message":"later"}` + "\n" + forever, session},
		"a new one got no brief": {
			hello + "< session/load\n" + `! {"code":-32002,"message":"gone"}` + "\n" + created + "< session/prompt\n" + `! {"code":429,"message":"later"}` + "\n" + forever, "",
		},
	} {
		req := request(t)
		req.Place, req.Session = earlier.Place, session
		if got := runTurn(t.Context(), t, fake(c.script), req); got.Session != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestASessionThatCannotGoOnIsReplaced(t *testing.T) {
	t.Parallel()
	const anew = created + "< session/prompt\n"
	earlier := request(t)
	session := runTurn(t.Context(), t, fake(prompted+say("ok")+endTurn), earlier).Session
	for why, c := range map[string]struct {
		place  proc.Place
		script string
	}{
		"belongs to another workspace": {request(t).Place, hello + anew},
		"no such thread":               {earlier.Place, hello + "< session/load\n= {}\n< session/prompt\n" + `! {"code":-32603,"message":"no such thread"}` + "\n" + anew},
	} {
		req := request(t)
		req.Place, req.Session, req.Prompt, req.FollowUp = c.place, session, "The whole brief.", "Go on."
		got := runTurn(t.Context(), t, fake(c.script+say("new")+endTurn), req)
		if got.Ending != run.Finished || got.Output != "new" {
			t.Errorf("got %+v", got)
		}
		expectAll(t, "the transcript", got.transcript, why)
		expectAll(t, "what it heard", got.onMessage, req.Prompt)
	}
}

func TestPermissionIsForOnceAndARefusalIsExplained(t *testing.T) {
	t.Parallel()
	req := request(t)
	req.Policy = agent.Policy{Write: true, Paths: []string{"src"}}
	edit := func(path string) string {
		return `~ {"sessionUpdate":"tool_call","toolCallId":"1","title":"Edit","kind":"edit","content":[{"type":"diff","path":"` + path + `","newText":""}]}` + "\n"
	}
	const ask = `? "toolCall":{"toolCallId":"1"},`
	got := runTurn(t.Context(), t, fake(prompted+
		edit("src/a")+ask+options+"\n"+
		edit("src/b")+ask+`"options":[{"optionId":"always","kind":"allow_always","name":""}]`+"\n"+
		edit("lib/c")+ask+options+"\n"+endTurn+
		"< session/prompt\n"+say("ok")+endTurn), req)
	heard := strings.Split(got.onMessage, "\n")
	if got.Ending != run.Finished || len(heard) < 7 {
		t.Fatalf("got %+v", got)
	}
	for i, want := range []string{`"yes"`, `"cancelled"`, `"no"`, `\"lib/c\" is outside the paths that your role may change (src)`} {
		expectAll(t, "an answer", heard[3+i], want)
	}
}

func TestWhatAProgramIsGiven(t *testing.T) {
	t.Parallel()
	req := request(t)
	req.Place = req.Place.With("SYMPHONY_TASK=api", "DATABASE_URL=db")
	req.TeamCommand, req.Images = []string{"sh", "mcp"}, []string{filepath.Join(req.Place.Dir, "a.gif")}
	write(t, req.Images[0], "GIF89a")
	cfg := fake(prompted + "$ echo keys:$MY_KEY:$OTHER_KEY:\n" + say("ok") + endTurn)
	cfg.Env = []string{"MY_KEY"}
	got := runTurn(t.Context(), t, cfg, req)
	expectAll(t, "the transcript", got.transcript, "keys:mine::")
	expectAll(t, "what it heard", got.onMessage, `"env":[{"name":"SYMPHONY_TASK","value":"api"}]`, `bin/sh"`, `"name":"symphony"`,
		"attached to the task: "+req.Images[0]) // it has not said that it takes images
}

func TestRecoverAfterSymphonyIsKilled(t *testing.T) {
	t.Parallel()
	const kill = `trap '' TERM; : >ready; until grep -q %s turn.json; do sleep 0.01; done 2>/dev/null; kill -9 $SYMPHONY_PID`
	for ending, script := range map[run.Ending]string{
		run.Crashed:  "$ " + fmt.Sprintf(kill, `'usd":2'`) + "\n" + forever,
		run.Finished: "$ (" + fmt.Sprintf(kill, "finished") + ") & until [ -e ready ]; do sleep 0.01; done\n" + endTurn + forever,
	} {
		symphony := exec.Command(fake("").ACP[0], "symphony", prompted+say("ok")+total(7, 2)+script)
		symphony.Dir, symphony.Env = t.TempDir(), proc.Named(os.Environ(), "PATH")
		if err := symphony.Run(); err == nil {
			t.Fatal("it was not killed")
		}
		turn := newAgent(t, fake(""), nil).Recover(agent.Journal(symphony.Dir))
		if turn.Ending != ending || turn.Session == "" || turn.Cost == nil || *turn.Cost != grown(7, 2) {
			t.Errorf("got %+v, want %s", turn, ending)
		}
	}
}

func TestStartsAreStaggeredButTurnsOverlap(t *testing.T) {
	t.Parallel()
	home, dir := t.TempDir(), t.TempDir()
	script := "$ mkdir starting || kill $PPID; sleep 0.1; rmdir starting\n" + prompted +
		"$ echo >>working; until [ $(wc -l <working) -eq 3 ]; do sleep 0.01; done\n" + say("ok") + endTurn
	var all sync.WaitGroup
	for range 3 {
		req := request(t)
		req.Place.Dir, req.Timeout = dir, 20*time.Second
		a, err := acp.New(fake(script), nil, home)
		if err != nil {
			t.Fatal(err)
		}
		all.Go(func() {
			if turn, err := a.Run(t.Context(), req); err != nil || turn.Ending != run.Finished {
				t.Errorf("got %+v, %v", turn, err)
			}
		})
	}
	all.Wait()
}
