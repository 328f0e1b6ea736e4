package agenttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

func readChat(_ *http.Request, body []byte, req *Request) error {
	var in struct {
		Model    string
		Stream   bool
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &in)
	req.Model, req.stream = in.Model, in.Stream
	for _, tool := range in.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	for _, message := range in.Messages {
		req.addMessage(message.Role, message.Content)
	}
	return err
}

func writeChat(w http.ResponseWriter, req Request, r reply) {
	message, stop := object{"role": "assistant", "content": r.text}, "stop"
	if r.call != nil {
		function := object{"name": r.call.name, "arguments": encode(r.call.args)}
		message["tool_calls"] = []object{{"index": 0, "id": "call_" + r.id, "type": "function", "function": function}}
		stop = "tool_calls"
	}
	usage := object{
		"prompt_tokens": r.input + r.cached, "prompt_tokens_details": object{"cached_tokens": r.cached},
		"completion_tokens": r.output, "total_tokens": r.input + r.output + r.cached,
	}
	completion := func(kind string, choice, usage object) object {
		choice["index"] = 0
		return object{"object": kind, "id": "chatcmpl-" + r.id, "created": 1, "model": req.Model, "choices": []object{choice}, "usage": usage}
	}
	if !req.stream {
		writeJSON(w, http.StatusOK, completion("chat.completion", object{"message": message, "finish_reason": stop}, usage))
		return
	}
	send(w, completion("chat.completion.chunk", object{"delta": message}, nil))
	send(w, completion("chat.completion.chunk", object{"delta": object{}, "finish_reason": stop}, usage))
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func readResponses(_ *http.Request, body []byte, req *Request) error {
	var in struct {
		Model, Instructions string
		Tools               []struct{ Type, Name string }
		Input               []struct {
			Type, Role      string
			Content, Output content
		}
	}
	err := json.Unmarshal(body, &in)
	req.Model, req.System = in.Model, in.Instructions
	for _, tool := range in.Tools {
		req.Tools = append(req.Tools, cmp.Or(tool.Name, tool.Type))
	}
	for i, item := range in.Input {
		switch item.Type {
		case "function_call", "custom_tool_call":
			if i == 0 || in.Input[i-1].Role != "assistant" { // text before a call is the same reply
				req.add(FromModel, "")
			}
		case "function_call_output", "custom_tool_call_output":
			req.add(FromTool, item.Output.text())
		default:
			req.addMessage(item.Role, item.Content)
		}
	}
	return err
}

func writeResponses(w http.ResponseWriter, _ Request, r reply) {
	send(w, object{"type": "response.created", "response": object{"id": "resp_" + r.id}})
	if r.text != "" {
		message := func(text string) object {
			return object{"type": "message", "id": "msg_" + r.id, "role": "assistant", "content": []object{{"type": "output_text", "text": text}}}
		}
		send(w, object{"type": "response.output_item.added", "item": message("")})
		send(w, object{"type": "response.output_text.delta", "item_id": "msg_" + r.id, "delta": r.text})
		send(w, object{"type": "response.output_item.done", "item": message(r.text)})
	}
	if r.call != nil {
		item := object{"type": "custom_tool_call", "call_id": "call_" + r.id, "name": r.call.name}
		if r.call.args == nil {
			item["input"] = r.call.input
		} else {
			item["type"], item["arguments"] = "function_call", encode(r.call.args)
		}
		if r.call.namespace != "" {
			item["namespace"] = r.call.namespace
		}
		send(w, object{"type": "response.output_item.done", "item": item})
	}
	send(w, object{"type": "response.completed", "response": object{"id": "resp_" + r.id, "usage": object{
		"input_tokens": r.input + r.cached, "input_tokens_details": object{"cached_tokens": r.cached},
		"output_tokens": r.output, "total_tokens": r.input + r.output + r.cached,
	}}})
}
