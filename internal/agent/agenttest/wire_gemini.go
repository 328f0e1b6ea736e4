package agenttest

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"
)

func readGemini(r *http.Request, body []byte, req *Request) error {
	type message struct {
		Role  string
		Parts []struct {
			Text             string
			InlineData       json.RawMessage
			FunctionResponse *struct{ Response json.RawMessage }
		}
	}
	var in struct {
		SystemInstruction message
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
		Contents          []message
	}
	err := json.Unmarshal(body, &in)
	model, method, _ := strings.Cut(path.Base(r.URL.Path), ":")
	req.Model, req.stream = model, method == "streamGenerateContent"
	for _, part := range in.SystemInstruction.Parts {
		req.System += part.Text
	}
	for _, tool := range in.Tools {
		for _, function := range tool.FunctionDeclarations {
			req.Tools = append(req.Tools, function.Name)
		}
	}
	for _, message := range in.Contents {
		for i, part := range message.Parts {
			switch {
			case message.Role == "model":
				if i == 0 {
					req.add(FromModel, part.Text)
				}
			case part.InlineData != nil:
				req.Images++
			case part.FunctionResponse != nil:
				req.add(FromTool, string(part.FunctionResponse.Response))
			default:
				req.add(FromUser, part.Text)
			}
		}
	}
	return err
}

func writeGemini(w http.ResponseWriter, req Request, r reply) {
	parts := []object{}
	if r.text != "" {
		parts = append(parts, object{"text": r.text})
	}
	if r.call != nil {
		parts = append(parts, object{"functionCall": object{"name": r.call.name, "args": r.call.args}})
	}
	response := object{
		"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}},
		"usageMetadata": object{
			"promptTokenCount": r.input + r.cached, "cachedContentTokenCount": r.cached,
			"candidatesTokenCount": r.output, "totalTokenCount": r.input + r.output + r.cached,
		},
	}
	if req.stream {
		send(w, response)
	} else {
		writeJSON(w, http.StatusOK, response)
	}
}
