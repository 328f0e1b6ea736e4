package linear

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/delivery"
)

// maxClockSkew is how far a webhook's timestamp may be from this machine's clock, in either direction.
const maxClockSkew = time.Minute

// Receiver returns a receiver for the webhooks about one team's issues. Without a secret, it refuses every
// webhook.
func Receiver(team, secret string) delivery.Receiver {
	return func(header http.Header, body []byte) (hook delivery.Webhook, err error) {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		switch {
		case secret == "":
			return hook, fmt.Errorf("%w: LINEAR_WEBHOOK_SECRET is not set", delivery.ErrUnverified)
		case !hmac.Equal([]byte(header.Get("Linear-Signature")), hex.AppendEncode(nil, mac.Sum(nil))):
			return hook, fmt.Errorf("%w: its signature is wrong", delivery.ErrUnverified)
		}
		// The signature covers the timestamp in the body, but not the timestamp in the header.
		event := gjson.ParseBytes(body)
		if sent := event.Get("webhookTimestamp"); sent.Type != gjson.Number || time.Since(time.UnixMilli(sent.Int())).Abs() > maxClockSkew {
			return hook, fmt.Errorf("%w: its webhookTimestamp is not within %v of this machine's clock", delivery.ErrUnverified, maxClockSkew)
		}
		key := cmp.Or(event.Get("data.identifier").Str, event.Get("data.issue.identifier").Str)
		if kind := event.Get("type").Str; (kind == "Issue" || kind == "Comment") && strings.HasPrefix(key, strings.ToUpper(team)+"-") {
			hook = delivery.Webhook{ID: header.Get("Linear-Delivery"), Subject: delivery.Ref{Tracker: delivery.Linear, Key: key}.Subject()}
		}
		return hook, nil
	}
}
