package proxy

import (
	"cmp"
	"net/url"

	"golang.org/x/net/http/httpproxy"

	"github.com/symphony/symphony/internal/proc"
)

// UpstreamIn returns the rule for [Rules.Upstream] that the variables of env give, or nil if they name no proxy.
func UpstreamIn(env []string) func(*url.URL) (*url.URL, error) {
	first := func(names ...string) (found string) {
		for _, name := range names {
			value, _ := proc.LookupEnv(name, env)
			found = cmp.Or(found, value)
		}
		return found
	}
	config := httpproxy.Config{
		HTTPProxy:  first("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"),
		HTTPSProxy: first("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"),
		NoProxy:    first("no_proxy", "NO_PROXY"),
	}
	if config.HTTPProxy+config.HTTPSProxy == "" {
		return nil
	}
	return config.ProxyFunc()
}
