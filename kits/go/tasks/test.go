// Runs the harness from an ordinary `go test`.

package tasks

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"strings"

	"raft-mutants/kit/deterministic"
)

// asSubject is the environment variable that tells a copy of the test program to serve the harness.
const asSubject = "RAFT_MUTANTS_TEST_SUBJECT"

// T is the part of testing.T that [Test] uses.
type T interface {
	Helper()
	Name() string
	Fatalf(format string, arguments ...any)
	Logf(format string, arguments ...any)
}

// Test makes a Go test of a subject. It builds the tests of the current package again with the
// deterministic runtime, and runs `raft-mutants` on that copy with these arguments. In the copy, the
// same call runs serve, which should call [Main]. The test fails unless the harness exits with 0.
//
// The harness is the program that RAFT_MUTANTS names, or else `raft-mutants` on the PATH. The copy is
// kept in the user's cache folder, so that the commands that the harness prints go on working.
func Test(t T, serve func(), arguments ...string) {
	t.Helper()
	if os.Getenv(asSubject) != "" {
		serve()
		os.Exit(0)
	}
	harness, err := exec.LookPath(cmp.Or(os.Getenv("RAFT_MUTANTS"), "raft-mutants"))
	if err != nil {
		t.Fatalf("%v. Install raft-mutants, or set RAFT_MUTANTS to its path.", err)
	}
	program, err := buildCopy(t.Name())
	if err != nil {
		t.Fatalf("cannot build the test with the deterministic runtime: %v", err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	subject := fmt.Sprintf("env %s=1 %s %s", asSubject, quoted(program), quoted("-test.run="+pattern))
	output, err := exec.Command(harness, append([]string{"--subject", subject}, arguments...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("raft-mutants ended with %v:\n%s", err, output)
	}
	t.Logf("%s", output)
}

func buildCopy(test string) (string, error) {
	folder, err := os.Getwd()
	if err != nil {
		return "", err
	}
	program, err := deterministic.CachePath("test", folder+" "+test)
	if err != nil {
		return "", err
	}
	arguments := []string{"-c", "-o", program}
	if build, found := debug.ReadBuildInfo(); found {
		for _, setting := range build.Settings {
			if setting.Key == "-tags" {
				arguments = append(arguments, "-tags", setting.Value)
			}
		}
	}
	return program, deterministic.Go("test", append(arguments, ".")...)
}

// quoted quotes a word as a shell would need it, since the harness splits --subject in that way.
func quoted(word string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
