package registry

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// Apply returns a copy of place whose commands have the user's configuration without its credentials.
// The files for that are written to dir, which commands must not be able to change. Unless
// proxyAddress is empty, the commands use the proxy there. Apply may be called from several goroutines.
func (s *Settings) Apply(place proc.Place, dir, proxyAddress string) (proc.Place, error) {
	place.Env = slices.Clone(place.Env)
	for i, variable := range place.Env {
		// A variable that the user's settings pass by name is meant to arrive as it is.
		if strings.Contains(variable, "@") || strings.Contains(variable, "-D") {
			if len(proc.Allowed(place.Env[i:i+1])) > 0 {
				place.Env[i] = withoutJavaSecrets(withoutUserInfo(variable))
			}
		}
	}
	place = place.Reaching(proc.Reach{Read: slices.DeleteFunc(distinct(slices.Concat(s.readable, s.authorities)), missing)})
	place.Env = slices.Concat(distinct(s.standIns), place.Env)
	place = place.With() // A variable that the command has already wins.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return place, err
	}
	for _, c := range s.copies {
		var err error
		if place, err = s.withCopy(place, dir, c); err != nil {
			return place, err
		}
	}
	place, err := s.withYarnRedirect(place, dir)
	if err != nil {
		return place, err
	}
	if place, err = s.withMavenSettings(s.withoutMiseOriginals(place), dir); err != nil {
		return place, err
	}
	if err := s.moveInitScripts(place); err != nil {
		return place, err
	}
	if home, _ := proc.LookupEnv("HOME", place.Env); home != "" { // Java would take it from /etc/passwd.
		place = s.withJavaOptions(place, "-Duser.home="+home)
	}
	if proxyAddress == "" {
		return place, nil
	}
	return s.withTrust(s.withProxy(place, proxyAddress), dir)
}

// canMount reports whether a command is sure to find each clean copy at the path of its original.
func canMount(place proc.Place) bool {
	return place.Reach.View != nil && len(place.Reach.View.Overlays) > 0
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

var javaOption = regexp.MustCompile(`-D([\w.-]+)=("[^"]*"|\S*)`)

func withoutJavaSecrets(variable string) string {
	if name, _, _ := strings.Cut(variable, "="); !strings.Contains(name, "_OPT") && !strings.HasPrefix(name, "MAVEN_") {
		return variable
	}
	return javaOption.ReplaceAllStringFunc(variable, func(option string) string {
		if name := javaOption.FindStringSubmatch(option)[1]; secretName.MatchString(name) && !strings.Contains(name, "trustStore") {
			return "-D" + name + "=" + standIn
		}
		return option
	})
}

// withCopy makes commands read a clean copy wherever they would look for the user's file.
func (s *Settings) withCopy(place proc.Place, dir string, c cleanCopy) (proc.Place, error) {
	file := filepath.Join(dir, fmt.Sprintf("%.4x-%s", sha256.Sum256([]byte(c.original)), filepath.Base(c.original)))
	if err := write(file, []byte(c.text)); err != nil {
		return place, err
	}
	inHome := strings.HasPrefix(c.original, s.path("~")+"/")
	if len(c.variables) > 0 && (c.original != s.path(c.path) || !inHome || s.getenv(c.variables...) != "" || s.movable(c.path)) {
		place.Env = slices.DeleteFunc(slices.Clone(place.Env), func(variable string) bool { return len(proc.Named([]string{variable}, c.variables...)) > 0 })
		return place.With(c.variables[0] + "=" + file).Reaching(proc.Reach{Read: []string{file}}), nil
	}
	if variable, name, _ := strings.Cut(c.path, "/"); variable == "$CARGO_HOME" || variable == "$GRADLE_USER_HOME" {
		if moved, ok := s.moved(place, variable); ok {
			return place, write(filepath.Join(moved, name), []byte(c.text))
		}
	}
	return place.Reaching(proc.Reach{Replace: []proc.Replacement{{Path: c.original, With: file}}}), nil
}

// moved returns the folder that a workspace may have in place of one such as $CARGO_HOME. It has links to the user's settings.
func (s *Settings) moved(place proc.Place, variable string) (string, bool) {
	dir := proc.Expand(place.Env, "/", variable)
	return dir, slices.Contains(place.Reach.Write, dir) && dir != s.path(variable)
}

// movable reports whether a tool finds path by a variable of the user's, and so not through HOME.
func (s *Settings) movable(path string) bool {
	variable, _, _ := strings.Cut(path, "/")
	return strings.HasPrefix(variable, "$") && s.getenv(variable[1:]) != ""
}

// write gives a file its content in one step, unless it has it already.
func write(path string, content []byte) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(content)) && read(path) == string(content) {
		return nil
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

const (
	proxyVariables = "HTTP_PROXY HTTPS_PROXY http_proxy https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY"
	// These win over the proxy in a project's own configuration.
	toolProxyVariables = "npm_config_proxy npm_config_https_proxy CARGO_HTTP_PROXY PIP_PROXY"
	// loopback is the command's own, or is forwarded without the proxy.
	loopback = "localhost,.localhost,127.0.0.1,0.0.0.0,::1"
)

func (s *Settings) withProxy(place proc.Place, address string) proc.Place {
	place.Env = slices.DeleteFunc(slices.Clone(place.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return usersProxyVariable.MatchString(name)
	})
	place = withAll(place, proxyVariables, "http://"+address).With("NO_PROXY="+loopback, "no_proxy="+loopback, "NODE_USE_ENV_PROXY=1")
	if s.toolProxy.address != "" {
		place = withAll(place, toolProxyVariables, "http://"+address)
	}
	name, port, _ := net.SplitHostPort(address)
	// Java adds the other names of loopback by itself. Maven 3.9 and later need the last option.
	return s.withJavaOptions(place, "-Dhttp.proxyHost="+name, "-Dhttp.proxyPort="+port, "-Dhttps.proxyHost="+name, "-Dhttps.proxyPort="+port,
		"-Dhttp.nonProxyHosts=localhost", "-Daether.connector.http.useSystemProperties=true")
}

var usersProxyVariable = regexp.MustCompile(`(?i)^((p?npm_config|yarn|pip|cargo)_)?((https?|all|no)_?)?proxy$`)

func (s *Settings) withTrust(place proc.Place, dir string) (proc.Place, error) {
	if s.trust == nil {
		return place, nil
	}
	files, err := s.trust()
	if err != nil {
		return place, err
	}
	bundle, store, node := filepath.Join(dir, "certificates.pem"), filepath.Join(dir, "certificates.jks"), filepath.Join(dir, "certificates.node.pem")
	place = withAll(place, authorityVariables, bundle).With("NODE_EXTRA_CA_CERTS=" + node).Reaching(proc.Reach{Read: []string{bundle, store, node}})
	if s.npmAuthority != "" {
		place = withAll(place, "npm_config_cafile NPM_CONFIG_CAFILE", node)
	}
	place = s.withJavaOptions(place, "-Djavax.net.ssl.trustStore="+store, "-Djavax.net.ssl.trustStoreType=JKS", "-Djavax.net.ssl.trustStorePassword="+storePassword)
	return place, errors.Join(write(bundle, files.pem), write(store, files.java), write(node, files.node))
}

func withAll(place proc.Place, names, value string) proc.Place {
	var variables []string
	for name := range strings.FieldsSeq(names) {
		variables = append(variables, name+"="+value)
	}
	return place.With(variables...)
}

// withJavaOptions passes options to the build tools' JVMs. Every JVM reads JAVA_TOOL_OPTIONS, but
// then prints a line that breaks scripts, so that variable is only extended if it is there already.
func (s *Settings) withJavaOptions(place proc.Place, options ...string) proc.Place {
	if !s.hasJava || strings.ContainsAny(strings.Join(options, ""), " \t") { // Launchers split these variables at each space.
		return place
	}
	for _, name := range []string{"MAVEN_OPTS", "GRADLE_OPTS", "JAVA_OPTS", "JAVA_TOOL_OPTIONS"} {
		if before, set := proc.LookupEnv(name, place.Env); set || name != "JAVA_TOOL_OPTIONS" {
			place = place.With(name + "=" + strings.TrimSpace(before+" "+strings.Join(options, " ")))
		}
	}
	return place
}
