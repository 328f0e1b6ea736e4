package model

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"
)

// connectOpenAI picks one of OpenAI's two APIs. OpenAI's own server gets Responses, because its reasoning
// models accept tools only there. Other servers get Chat Completions, which they all have. A url that ends
// in the path of either API overrides this choice.
func connectOpenAI(address url.URL, s server) api {
	path, wantsResponses := strings.CutSuffix(address.Path, "/responses")
	path, wantsChat := strings.CutSuffix(path, "/chat/completions")
	if address.Path == "" {
		path = "/v1"
	}
	address.Path = path
	options := []option.RequestOption{
		option.WithBaseURL(address.String()), option.WithHTTPClient(s), option.WithMaxRetries(0), option.WithAPIKey(s.key),
	}
	// Unlike a whole client, a service takes nothing from the environment.
	models := openAIModels{openai.NewModelService(options...)}
	if wantsResponses || s.official && !wantsChat {
		return responsesAPI{models, responses.NewResponseService(options...)}
	}
	return chatAPI{models, openai.NewChatCompletionService(options...)}
}

type openAIModels struct{ models openai.ModelService }

func (a openAIModels) list(ctx context.Context) ([]modelInfo, error) {
	page, err := a.models.List(ctx)
	if err != nil || page == nil {
		return nil, err
	}
	var models []modelInfo
	for _, info := range page.Data {
		models = append(models, openAIInfo(info))
	}
	return models, nil
}

func (a openAIModels) lookUp(ctx context.Context, name string) (modelInfo, error) {
	info, err := a.models.Get(ctx, name)
	if err != nil || info == nil {
		return modelInfo{}, err
	}
	return openAIInfo(*info), nil
}

// openAIInfo reads the context window from the fields that vLLM, OpenRouter and Groq use. OpenAI does not
// report a window.
func openAIInfo(info openai.Model) modelInfo {
	c := modelInfo{name: info.ID}
	for _, window := range gjson.GetMany(info.RawJSON(), "max_model_len", "context_length", "context_window") {
		c.window = cmp.Or(c.window, window.Int())
	}
	return c
}

// openAIUsage converts OpenAI's counts, in which input includes the cache writes and reads.
func openAIUsage(input, output, cacheWrite, cacheRead int64) Usage {
	return Usage{Input: max(input-cacheWrite-cacheRead, 0), Output: output, CacheWrite: cacheWrite, CacheRead: cacheRead}
}

func openAIError(err error) error {
	if event, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return streamError(event.Event.Data)
	}
	return err
}
