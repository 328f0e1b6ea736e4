package sandbox

import (
	"fmt"
	"strings"
	"testing"
)

func TestServicesInVariables(t *testing.T) {
	for variables, want := range map[string]string{
		"DATABASE_URL=postgres://app:secret@db.example.com/app": "[db.example.com:5432]",
		"ORIGINS=https://a.example.com,http://b.example.com:81": "[a.example.com:443 b.example.com:81]",
		"DB_PORT=6543 DB_HOST=127.0.0.1":                        "[localhost:6543]",
		"PGHOST=db":                                             "[db:5432]",
		"KAFKA_BROKERS=one:9092,two:9092":                       "[one:9092 two:9092]",
		"API_HOST=example.com APP_HOST=localhost":               "[example.com:80 example.com:443]",
		"HOST=0.0.0.0 PORT=3000":                                "[]",
		"PGHOST=/var/run/postgresql NAME=example.com":           "[]",
		"ALLOWED_HOSTS=* API_HOST=*.example.com":                "[]",
	} {
		if got := fmt.Sprint(servicesIn(strings.Fields(variables))); got != want {
			t.Errorf("%s names %s, want %s", variables, got, want)
		}
	}
}
