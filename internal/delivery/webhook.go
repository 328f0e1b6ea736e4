package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// maxWebhook is the size limit of a webhook's body, in bytes. Polling finds the change that a larger webhook
// would have reported.
const maxWebhook = 2 << 20

// Webhook is all that is kept of a webhook request. The rest of the payload is not needed, since reconciling
// reads the current state.
type Webhook struct {
	ID string
	// Subject is empty for an event that Symphony ignores.
	Subject Subject
}

// Receiver verifies and parses one sender's webhook requests.
type Receiver func(header http.Header, body []byte) (Webhook, error)

// ErrUnverified is the error for a webhook whose signature or timestamp is wrong.
var ErrUnverified = errors.New("the delivery is not verified")

// Subject names the ticket, pull request, branch or commit that a webhook is about.
type Subject string

// Subject returns the subject of a ticket.
func (r Ref) Subject() Subject { return Subject(r.itemKey()) }

// PullSubject returns the subject of a pull request.
func PullSubject(number int) Subject { return Subject("pull:" + strconv.Itoa(number)) }

// BranchSubject returns the subject of a branch that has moved.
func BranchSubject(name string) Subject { return Subject("branch:" + name) }

// CommitSubject returns the subject of a commit whose CI checks have changed.
func CommitSubject(id string) Subject { return Subject("commit:" + id) }

// Webhooks returns a handler that serves POST /webhooks/NAME for each receiver.
// It stores a webhook before it responds.
func (r *Reconciler) Webhooks(receivers map[string]Receiver) http.Handler {
	mux := http.NewServeMux()
	for name, receive := range receivers {
		mux.HandleFunc("POST /webhooks/"+name, func(w http.ResponseWriter, request *http.Request) {
			code, text := r.receive(request, name, receive)
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.WriteHeader(code)
			fmt.Fprintln(w, text)
		})
	}
	return mux
}

func (r *Reconciler) receive(request *http.Request, sender string, receive Receiver) (code int, text string) {
	var body []byte
	var err error
	if request.ContentLength <= maxWebhook {
		body, err = io.ReadAll(io.LimitReader(request.Body, maxWebhook+1))
	}
	if request.ContentLength > maxWebhook || len(body) > maxWebhook {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d MiB", maxWebhook>>20)
	}
	var hook Webhook
	if err == nil {
		hook, err = receive(request.Header, body)
	}
	switch {
	case errors.Is(err, ErrUnverified):
		return http.StatusUnauthorized, err.Error()
	case err != nil:
		return http.StatusBadRequest, err.Error()
	case hook.Subject == "":
		return http.StatusOK, "ignored"
	}
	if err := r.Store.AddWebhook(request.Context(), sender+":"+cmp.Or(hook.ID, digest(string(body))), string(hook.Subject)); err != nil {
		r.Warn(fmt.Errorf("store a webhook: %w", err))
		return http.StatusServiceUnavailable, "the delivery could not be stored"
	}
	r.queue.hasWebhooks.Store(true)
	return http.StatusOK, "stored"
}
