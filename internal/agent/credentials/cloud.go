package credentials

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// Cloud credentials sign each request or are exchanged for tokens, so a proxy cannot add them. They give
// access to far more than a model. An agent therefore gets them only if that cloud is its model provider.

// bedrockKey is the variable that holds an API key for Bedrock. Unlike other cloud credentials, it can go
// through a proxy.
const bedrockKey = "AWS_BEARER_TOKEN_BEDROCK"

func bedrockServer(region string) string {
	return "https://bedrock-runtime." + region + ".amazonaws.com"
}

var awsRegionLine = regexp.MustCompile(`(?m)^\s*(?:sso_)?region\s*=\s*([a-z0-9-]+)`)

func awsRegion(env []string) string {
	return cmp.Or(getenv(env, "AWS_REGION"), getenv(env, "AWS_DEFAULT_REGION"), "us-east-1")
}

func awsCredentials(g *Grant, env []string) string {
	return cmp.Or(getenv(env, "AWS_SHARED_CREDENTIALS_FILE"), g.expandPath("~/.aws/credentials"))
}

func googleCredentials(g *Grant, env []string) string {
	return cmp.Or(getenv(env, "GOOGLE_APPLICATION_CREDENTIALS"), cmp.Or(getenv(env, "CLOUDSDK_CONFIG"), g.expandPath("~/.config/gcloud"))+"/application_default_credentials.json")
}

// useAWS lets the agent call Bedrock with the user's credentials, and reports whether there are any.
func (g *Grant) useAWS(env []string) bool {
	g.passEnv(env, "AWS_*")
	config := cmp.Or(getenv(env, "AWS_CONFIG_FILE"), g.expandPath("~/.aws/config"))
	files := []string{config, awsCredentials(g, env), getenv(env, "AWS_WEB_IDENTITY_TOKEN_FILE")}
	g.allowRead(append(files, g.expandPath("~/.aws/sso/cache"), g.expandPath("~/.aws/login/cache"), getenv(env, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"))...)

	regions := []string{awsRegion(env)}
	text, _ := os.ReadFile(config)
	for _, line := range awsRegionLine.FindAllStringSubmatch(string(text), -1) {
		regions = append(regions, line[1])
	}
	for _, region := range regions {
		for service := range strings.FieldsSeq("bedrock-runtime bedrock sts portal.sso oidc") {
			g.allowHosts(service + "." + region + ".amazonaws.com")
		}
		g.allowHosts("bedrock-mantle." + region + ".api.aws")
	}
	g.allowHosts("sts.amazonaws.com")
	g.allowAddressesIn(proc.Named(env, "AWS_*"))

	for _, path := range files {
		if _, err := os.Stat(path); err == nil {
			return true
		}
	}
	return len(proc.Named(env, "AWS_ACCESS_KEY_ID", "AWS_CONTAINER_CREDENTIALS_*", "AWS_EC2_METADATA_SERVICE_ENDPOINT")) > 0
}

// useGoogleCloud lets the agent call Vertex AI with the user's default credentials.
func (g *Grant) useGoogleCloud(env []string) {
	g.passEnv(env, "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* CLOUDSDK_CONFIG CLOUD_ML_REGION VERTEX_REGION_* VERTEX_LOCATION")
	g.allowRead(googleCredentials(g, env))
	g.allowHosts("aiplatform.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com", "sts.googleapis.com", "iamcredentials.googleapis.com")
	for _, setting := range append(proc.Named(env, "GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION", "VERTEX_REGION_*", "VERTEX_LOCATION"), "=us-east5", "=us-central1") {
		_, region, _ := strings.Cut(setting, "=")
		g.allowHosts(region+"-aiplatform.googleapis.com", "aiplatform."+region+".rep.googleapis.com")
	}
}

// allowAddressesIn lets the agent reach each URL that is the value of a variable in env.
func (g *Grant) allowAddressesIn(env []string) {
	for _, setting := range env {
		if _, value, _ := strings.Cut(setting, "="); strings.Contains(value, "://") {
			g.allowHosts(value)
		}
	}
}
