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

// connectOpenAI picks between OpenAI's two APIs. Its own reasoning models take
// tools only through Responses, and other servers all have Chat Completions; a
// url that ends in either's path decides.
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

func (a openAIModels) list(ctx context.Context) ([]card, error) {
	page, err := a.models.List(ctx)
	if err != nil || page == nil {
		return nil, err
	}
	var cards []card
	for _, info := range page.Data {
		cards = append(cards, openAICard(info))
	}
	return cards, nil
}

func (a openAIModels) lookUp(ctx context.Context, name string) (card, error) {
	info, err := a.models.Get(ctx, name)
	if err != nil || info == nil {
		return card{}, err
	}
	return openAICard(*info), nil
}

// openAICard reads the window as vLLM, OpenRouter and Groq give it. OpenAI gives none.
func openAICard(info openai.Model) card {
	c := card{name: info.ID}
	for _, window := range gjson.GetMany(info.RawJSON(), "max_model_len", "context_length", "context_window") {
		c.window = cmp.Or(c.window, window.Int())
	}
	return c
}

// openAIUsage takes the cache out of an input total that includes it.
func openAIUsage(input, output, cacheWrite, cacheRead int64) Usage {
	return Usage{Input: max(input-cacheWrite-cacheRead, 0), Output: output, CacheWrite: cacheWrite, CacheRead: cacheRead}
}

func openAIError(err error) error {
	if event, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return streamError(event.Event.Data)
	}
	return err
}
