package acp

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
)

// OpenCode passes an answer that it gets over ACP on to its own server, over a connection that it keeps open.
// If the server closes that connection just then, as it does after 5 idle seconds, OpenCode drops the answer,
// and the tool waits for ever. So Symphony also gives each answer to the server itself.

// pendingPermission is a request for permission, as OpenCode's server lists it.
type pendingPermission struct {
	ID        string
	SessionID sdk.SessionId
	Tool      struct{ CallID string }
}

// answerPermission gives OpenCode's server an answer. If that fails, the answer over ACP still counts.
//
// It must be called before the answer is sent over ACP. Otherwise the same tool call could have made its next
// request, which would then get this answer.
func (l *sessionAPI) answerPermission(request sdk.RequestPermissionRequest, outcome sdk.RequestPermissionOutcome) {
	matching := slices.DeleteFunc(l.pendingPermissions(), func(p pendingPermission) bool {
		return p.SessionID != request.SessionId || cmp.Or(p.Tool.CallID, p.ID) != string(request.ToolCall.ToolCallId)
	})
	if len(matching) == 1 && outcome.Selected != nil { // A provider may give several calls one id.
		reply := encode(object{"reply": outcome.Selected.OptionId})
		_ = l.call(context.Background(), http.MethodPost, "/permission/"+url.PathEscape(matching[0].ID)+"/reply", reply, new(bool))
	}
}

// pendingPermissions tries several times, because answers are lost most often when OpenCode is slow. It does
// not wait for a bridge that is missing, since that would delay every tool call.
func (l *sessionAPI) pendingPermissions() (pending []pendingPermission) {
	for range 3 {
		if !l.hasBridge.Load() || l.get(context.Background(), "/permission", &pending) == nil {
			break
		}
	}
	return pending
}
