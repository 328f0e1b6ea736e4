package model

import (
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"
)

// chatParams builds a request with as few fields as possible, because servers refuse fields that they do not
// know.
func chatParams(info modelInfo, req Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{
		Model:         info.name,
		Messages:      []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(req.System)},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	for _, tool := range req.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	for _, m := range req.Messages {
		switch m.From {
		case FromUser:
			params.Messages = append(params.Messages, chatPrompt(m))
		case FromModel:
			reply := chatReply(m)
			params.Messages = append(params.Messages, openai.ChatCompletionMessageParamUnion{OfAssistant: &reply})
		case FromTools:
			for _, result := range m.Results {
				params.Messages = append(params.Messages, openai.ToolMessage(result.textWithStatus(), result.CallID))
			}
		}
	}
	return params
}

func chatPrompt(m Message) openai.ChatCompletionMessageParamUnion {
	if len(m.Images) == 0 {
		return openai.UserMessage(m.Text)
	}
	var parts []openai.ChatCompletionContentPartUnionParam
	for _, image := range m.Images {
		parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: image.dataURL()}))
	}
	return openai.UserMessage(append(parts, openai.TextContentPart(m.Text)))
}

func chatReply(m Message) (reply openai.ChatCompletionAssistantMessageParam) {
	if len(m.Native) > 0 {
		return param.Override[openai.ChatCompletionAssistantMessageParam](m.Native[0])
	}
	if m.Text != "" {
		reply.Content.OfString = openai.String(m.Text)
	}
	for _, call := range m.Calls {
		reply.ToolCalls = append(reply.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID:       call.ID,
				Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Tool, Arguments: call.validArgs()},
			},
		})
	}
	return reply
}
