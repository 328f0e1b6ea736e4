package agenttest

import (
	"encoding/json"
	"net/http"
)

func readAnthropic(_ *http.Request, body []byte, req *Request) error {
	var in struct {
		Model    string
		Stream   bool
		System   content
		Tools    []struct{ Name string }
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &in)
	req.Model, req.stream, req.System = in.Model, in.Stream, in.System.text()
	for _, tool := range in.Tools {
		req.Tools = append(req.Tools, tool.Name)
	}
	for _, message := range in.Messages {
		req.addMessage(message.Role, message.Content)
	}
	return err
}

func writeAnthropic(w http.ResponseWriter, req Request, r reply) {
	// A block is sent whole, or as an empty start and one delta.
	var whole, starts, deltas []object
	stop := "end_turn"
	if r.text != "" {
		whole = append(whole, object{"type": "text", "text": r.text})
		starts = append(starts, object{"type": "text", "text": ""})
		deltas = append(deltas, object{"type": "text_delta", "text": r.text})
	}
	if r.call != nil {
		stop = "tool_use"
		use := func(input object) object {
			return object{"type": "tool_use", "id": "toolu_" + r.id, "name": r.call.name, "input": input}
		}
		whole, starts = append(whole, use(r.call.args)), append(starts, use(object{}))
		deltas = append(deltas, object{"type": "input_json_delta", "partial_json": encode(r.call.args)})
	}
	message := func(blocks []object, stop *string, output int) object {
		return object{
			"type": "message", "id": "msg_" + r.id, "role": "assistant", "model": req.Model,
			"content": append([]object{}, blocks...), "stop_reason": stop,
			"usage": object{"input_tokens": r.input, "output_tokens": output, "cache_read_input_tokens": r.cached, "cache_creation_input_tokens": 0},
		}
	}
	if !req.stream {
		writeJSON(w, http.StatusOK, message(whole, &stop, r.output))
		return
	}
	send(w, object{"type": "message_start", "message": message(nil, nil, 0)})
	for i := range starts {
		send(w, object{"type": "content_block_start", "index": i, "content_block": starts[i]})
		send(w, object{"type": "content_block_delta", "index": i, "delta": deltas[i]})
		send(w, object{"type": "content_block_stop", "index": i})
	}
	send(w, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": r.output}})
	send(w, object{"type": "message_stop"})
}
