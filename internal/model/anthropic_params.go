package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
)

func messagesParams(info modelInfo, req Request) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{
		Model:     info.name,
		MaxTokens: min(cmp.Or(info.maxOutput, defaultMaxOutput), maxOutput),
		// This cache breakpoint covers the tools too, and all tasks of a role share it.
		System: []anthropic.TextBlockParam{{Text: req.System, CacheControl: anthropic.NewCacheControlEphemeralParam()}},
	}
	if info.adaptiveThinking {
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{}
	}
	for _, tool := range req.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema),
		}})
	}
	for _, m := range req.Messages {
		if m.From == FromModel {
			params.Messages = append(params.Messages, anthropic.NewAssistantMessage(modelBlocks(m)...))
		} else {
			params.Messages = append(params.Messages, anthropic.NewUserMessage(userBlocks(m)...))
		}
	}
	// A request without tools is a one-off question, so nothing would read its cache.
	if len(req.Tools) > 0 {
		cacheTail(params.Messages)
	}
	return params
}

// cacheTail sets cache breakpoints where this request ends and where the previous request ended. Both are
// needed: the cache looks back only twenty blocks from a breakpoint, and one step can add more.
func cacheTail(messages []anthropic.MessageParam) {
	marks := 0
	for _, m := range slices.Backward(messages) {
		if m.OfUser != nil && marks < 2 {
			*m.OfUser.Content[len(m.OfUser.Content)-1].GetCacheControl() = anthropic.NewCacheControlEphemeralParam()
			marks++
		}
	}
}

func userBlocks(m Message) (blocks []anthropic.ContentBlockParamUnion) {
	for _, result := range m.Results {
		blocks = append(blocks, anthropic.NewToolResultBlock(result.CallID, result.Text, result.Failed))
	}
	for _, image := range m.Images {
		blocks = append(blocks, anthropic.NewImageBlockBase64(image.MediaType, image.base64()))
	}
	if len(m.Results) == 0 {
		blocks = append(blocks, anthropic.NewTextBlock(m.Text))
	}
	return blocks
}

func modelBlocks(m Message) (blocks []anthropic.ContentBlockParamUnion) {
	for _, block := range m.Native {
		blocks = append(blocks, param.Override[anthropic.ContentBlockParamUnion](block))
	}
	if len(blocks) > 0 {
		return blocks
	}
	if strings.TrimSpace(m.Text) != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.Text))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, json.RawMessage(call.validArgs()), call.Tool))
	}
	return blocks
}
