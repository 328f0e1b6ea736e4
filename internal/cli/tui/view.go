package tui

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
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

// View shows a run on the full screen, until a person quits or the channel leave is closed. Anything that is
// printed meanwhile appears afterwards.
func (s *Screen) View(ctx context.Context, in *os.File, log *store.Log, leave <-chan struct{}) error {
	f := &feed{log: log, jobs: map[plan.ID][]job{}}
	first, err := f.read(ctx, theRun)
	if err != nil {
		return err
	}
	v := &view{
		Screen: s,
		read:   func(task plan.ID) (snapshot, error) { return f.read(ctx, task) },
		post:   func(in run.Input) error { _, err := log.Post(ctx, in); return err },
	}
	v.show(first)
	defer s.hold()()
	program := tea.NewProgram(v, tea.WithInput(in), tea.WithOutput(s.out), tea.WithEnvironment(s.environ), tea.WithFPS(20))
	left := make(chan struct{})
	defer close(left)
	go func() {
		select {
		case <-leave:
			program.Quit()
		case <-left:
		}
	}()
	if _, err := program.Run(); err != nil && !errors.Is(err, tea.ErrInterrupted) {
		return err
	}
	return v.err
}

// theRun is the row above the tasks, which stands for the run as a whole.
const theRun plan.ID = ""

// view is the state of the full-screen view. Only read and post have effects.
type view struct {
	*Screen
	read func(plan.ID) (snapshot, error)
	post func(run.Input) error

	snapshot
	width, height int
	selected      plan.ID
	// steered is set once a key has been pressed. From then on the selection does not move by itself, so that
	// no key answers a question that the person has not seen.
	steered bool
	scroll  int // lines up from the end of the pane
	prompt  *prompt
	outcome outcome
	err     error // why the view quit, unless it was asked to
}

// outcome is the result of the last key.
type outcome struct {
	text   string
	failed bool
}

type refresh struct{}

func (v *view) Init() tea.Cmd { return func() tea.Msg { return refresh{} } }

func (v *view) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		v.width, v.height = msg.Width, msg.Height
	case refresh:
		task := v.selected
		return v, func() tea.Msg {
			next, err := v.read(task)
			if err != nil {
				return err
			}
			return next
		}
	case snapshot:
		v.show(msg)
		if msg.pane.of != v.selected {
			return v, v.Init()
		}
		// Bubble Tea reads the size before it listens for resizes, and so can miss one.
		return v, tea.Batch(tea.RequestWindowSize, tea.Tick(refreshEvery, func(time.Time) tea.Msg { return refresh{} }))
	case error:
		v.err = msg
		return v, tea.Quit
	case outcome:
		v.outcome = msg
	case tea.PasteMsg:
		v.prompt.write(msg.Content)
	case tea.KeyPressMsg:
		return v, v.press(msg)
	}
	return v, nil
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
	v.snapshot = next
	rows := v.rows()
	urgent := slices.MinFunc(rows, byUrgency)
	if at := v.indexIn(rows); at < 0 || !v.steered && urgent.urgency() < rows[at].urgency() {
		v.choose(urgent.ID)
	}
}

func (v *view) choose(task plan.ID) { v.selected, v.scroll = task, 0 }
