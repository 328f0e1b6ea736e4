package agent

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ToolText converts the result of an MCP tool to text for a model.
func ToolText(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		part := "[content that is not text is left out]"
		switch content := content.(type) {
		case *mcp.TextContent:
			part = content.Text
		case *mcp.ResourceLink:
			part = content.URI
		case *mcp.EmbeddedResource:
			if content.Resource != nil {
				part = cmp.Or(content.Resource.Text, part)
			}
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // It was decoded from JSON, so it encodes.
		return string(data)
	}
	return strings.Join(parts, "\n")
}
