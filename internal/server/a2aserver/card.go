package a2aserver

import (
	"context"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// Card serves the agent's card, which names the address of [Handler]. It is
// open to anyone, so it says nothing of the repository.
func Card(address, version string) http.Handler {
	return a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name:                 "Symphony",
		Description:          "Turns a goal into one verified branch of its repository, with coding agents working at once.",
		Version:              version,
		SupportedInterfaces:  []*a2a.AgentInterface{a2a.NewAgentInterface(address, a2a.TransportProtocolJSONRPC)},
		Capabilities:         a2a.AgentCapabilities{Streaming: true},
		SecuritySchemes:      a2a.NamedSecuritySchemes{"token": a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}},
		SecurityRequirements: a2a.SecurityRequirementsOptions{{"token": {}}},
		DefaultInputModes:    []string{"text/plain", "application/json", "image/png", "image/jpeg", "image/gif", "image/webp"},
		DefaultOutputModes:   []string{"text/plain", "application/json", diffType},
		Skills: []a2a.AgentSkill{{
			ID: "run", Name: "Make a verified change", Tags: []string{"code", "git"},
			Description: "Send a goal as text. Symphony plans it, has agents write it, and lands it on a branch once the repository's gates pass. " +
				"The result names the branch and holds its diff. When input is required, the status lists the replies that fit. " +
				"Any other message to the task amends its goal, also after it has ended.",
			Examples: []string{"Implement user login"},
		}},
	})
}

// unsupported refuses the parts of the protocol that Symphony does not offer.
type unsupported struct{}

func (unsupported) ListTasks(context.Context, *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	return nil, refusal(a2a.ErrUnsupportedOperation, "tasks are not listed here: use GET /api/runs")
}

func (unsupported) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, a2a.ErrUnsupportedOperation
}

func (unsupported) GetTaskPushConfig(context.Context, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (unsupported) ListTaskPushConfigs(context.Context, *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (unsupported) CreateTaskPushConfig(context.Context, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (unsupported) DeleteTaskPushConfig(context.Context, *a2a.DeleteTaskPushConfigRequest) error {
	return a2a.ErrPushNotificationNotSupported
}
