package tui

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// refreshEvery is how often the view reads the run.
const refreshEvery = 200 * time.Millisecond

// Interactive reports whether a person can use the full-screen view, with keys from in.
func (s *Screen) Interactive(in *os.File) bool {
	ci, _ := proc.LookupEnv("CI", s.environ)
	// The terminal would stop a background job that reads the keyboard.
	foreground, err := unix.IoctlGetInt(int(in.Fd()), unix.TIOCGPGRP)
	return s.terminal && ci == "" && term.IsTerminal(int(in.Fd())) && err == nil && foreground == unix.Getpgrp()
}

// ErrInterrupted means that a person left the view with Ctrl-C.
var ErrInterrupted = errors.New("interrupted")

// Controls connect the view to the command that shows it.
type Controls struct {
	Steering Steering
	// GoOn, if set, is called when the person wants this process to resume a stopped run.
	GoOn func()
	// Leave closes the view when it can be received from.
	Leave <-chan struct{}
	// InUse is kept true while the person is typing or reading a page, or waits for the result of a key.
	InUse *atomic.Bool
}

// View shows a run on the full screen, until a person quits or the view is told to leave. Anything that is
// printed meanwhile appears afterwards. View then waits for the requests that keys have started, which ctx
// and Ctrl-C interrupt.
func (s *Screen) View(ctx context.Context, in *os.File, log *store.Log, controls Controls) error {
	f, reading := &feed{log: log, jobs: map[plan.ID][]job{}}, context.WithoutCancel(ctx)
	first, err := f.read(reading, theRun)
	if err != nil {
		return err
	}
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	v := &view{Screen: s, Controls: controls, ctx: ctx, read: func(task plan.ID) (snapshot, error) { return f.read(reading, task) }}
	v.show(first)
	if err = v.run(in); err != nil {
		interrupt()
	}
	if v.mergeWanted {
		v.giveUpMerge("you left the view before it was done")
	}
	v.closePage()
	v.working.Wait()
	return err
}

func (v *view) run(in *os.File) error {
	defer v.hold()()
	program := tea.NewProgram(v, tea.WithInput(in), tea.WithOutput(v.out), tea.WithEnvironment(v.environ), tea.WithFPS(20))
	left := make(chan struct{})
	defer close(left)
	go func() {
		select {
		case <-v.Leave:
			program.Quit()
		case <-left:
		}
	}()
	if _, err := program.Run(); err != nil && !errors.Is(err, tea.ErrInterrupted) {
		return err
	}
	if doing := v.underWay(); doing != "" && v.err == nil {
		v.Field("still", doing)
	}
	return v.err
}

// theRun is the row above the tasks, which stands for the run as a whole.
const theRun plan.ID = ""

// view is the state of the full-screen view. Only read and the controls have effects.
type view struct {
	*Screen
	Controls
	read func(plan.ID) (snapshot, error)
	// working counts the calls to Steering, which use ctx.
	ctx     context.Context
	working sync.WaitGroup

	snapshot
	width, height int
	selected      plan.ID
	// steered is set once a key has been pressed. From then on the selection does not move by itself, so that
	// no key answers a question that the person has not seen.
	steered bool
	// lastKey is the name of the key that was pressed last, at lastKeyAt.
	lastKey   string
	lastKeyAt time.Time
	scroll    int // lines up from the end of the pane
	prompt    *prompt
	// draft is the prompt of the last request that failed.
	draft    *prompt
	page     *page
	requests []*request
	// mergeWanted is true while a merge that the person has confirmed waits for the run to be done.
	mergeWanted bool
	outcome     outcome
	err         error // why the view quit, unless it was asked to
}

type refresh struct{}

func (v *view) Init() tea.Cmd { return func() tea.Msg { return refresh{} } }

func (v *view) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := v.update(msg)
	if v.InUse != nil {
		v.InUse.Store(v.prompt != nil || v.page != nil || len(v.requests) > 0 || v.mergeWanted)
	}
	return v, cmd
}

func (v *view) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		v.width, v.height = msg.Width, msg.Height
	case refresh:
		task := v.selected
		return func() tea.Msg {
			next, err := v.read(task)
			if err != nil {
				return err
			}
			return next
		}
	case snapshot:
		v.show(msg)
		if msg.pane.of != v.selected {
			return v.Init()
		}
		// Bubble Tea reads the size before it listens for resizes, and so can miss one.
		return tea.Batch(v.mergeIfDue(), tea.RequestWindowSize, tea.Tick(refreshEvery, func(time.Time) tea.Msg { return refresh{} }))
	case error:
		v.err = msg
		return tea.Quit
	case outcome:
		v.finish(msg)
	case loaded:
		msg.page.lines, msg.page.wrappedTo = msg.lines, 0
	case tea.PasteMsg:
		v.prompt.write(msg.Content)
	case tea.KeyPressMsg:
		return v.press(msg)
	}
	return nil
}

func (v *view) View() tea.View {
	picture := tea.NewView(v.draw())
	picture.AltScreen = true
	return picture
}

func (v *view) show(next snapshot) {
	if v.scroll > 0 && v.pane.of == v.selected {
		next.pane = v.pane // The pane does not move while a person reads earlier lines.
	}
	if v.ID != "" {
		v.announceAmendments(next.Amendments)
	}
	v.snapshot = next
	rows := v.rows()
	urgent := slices.MinFunc(rows, byUrgency)
	if at := v.indexIn(rows); at < 0 || !v.steered && urgent.urgency() < rows[at].urgency() {
		v.choose(urgent.ID)
	}
}

// announceAmendments shows the outcome of each amendment that has ended since the last snapshot.
func (v *view) announceAmendments(now []report.Amendment) {
	for i, a := range now {
		if a.Outcome != "" && (i >= len(v.Amendments) || v.Amendments[i].Outcome == "") {
			v.finish(outcome{text: describeOutcome(a), failed: a.Outcome == run.AmendmentRefused})
		}
	}
}

func (v *view) choose(task plan.ID) { v.selected, v.scroll = task, 0 }
