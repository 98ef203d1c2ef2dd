// Package deterministic runs the go command with a patched Go runtime, in which the scheduling of
// goroutines depends only on a seed. A simulated run of such a program can be repeated exactly.
//
// The installed Go is not modified: the patched files are passed to the go command with its flag
// -overlay.
package deterministic

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Go runs a command of go, such as "build" or "test", with the patched runtime and the build tag
// `deterministic`.
func Go(verb string, arguments ...string) error {
	output, err := exec.Command("go", "env", "GOVERSION", "GOROOT", "GOFLAGS").Output()
	if err != nil {
		return fmt.Errorf("cannot run go: %w", err)
	}
	settings := strings.Split(string(output), "\n")
	release, err := releaseOf(settings[0])
	if err != nil {
		return err
	}
	// Go refuses to overlay the files of a toolchain that it has downloaded into the module cache.
	// Reaching the toolchain through a symbolic link avoids that refusal.
	root, err := CachePath("go", settings[1])
	if err == nil {
		err = os.Symlink(settings[1], root)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	scratch, err := os.MkdirTemp("", "overlay")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	overlay, err := writeOverlay(release, filepath.Join(root, "src"), scratch)
	if err != nil {
		return err
	}
	tags, _ := takeTags(strings.Fields(settings[2]), "")
	tags, arguments = takeTags(arguments, tags)
	flags := []string{verb, "-overlay", overlay, "-tags", "deterministic," + tags}
	command := exec.Command(filepath.Join(root, "bin", "go"), append(flags, arguments...)...)
	command.Env = append(os.Environ(), "GOROOT="+root, "GOTOOLCHAIN=local")
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

// CachePath returns a path in the user's cache folder, which is the same whenever kind and key are.
func CachePath(kind, key string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "raft-mutants")
	return filepath.Join(folder, fmt.Sprintf("%s-%.4x", kind, sha256.Sum256([]byte(key)))), os.MkdirAll(folder, 0o755)
}

// releaseOf returns the release, such as "go1.26", to which a version of Go belongs. It returns an error
// if the patches do not fit that release.
func releaseOf(goVersion string) (string, error) {
	release, fitting := version.Lang(strings.Fields(goVersion + " .")[0]), slices.Sorted(maps.Keys(changesOfRelease))
	if !slices.Contains(fitting, release) {
		return "", fmt.Errorf("the deterministic runtime fits %s, and this is %s: set GOTOOLCHAIN=%s.0",
			strings.Join(fitting, " and "), goVersion, fitting[len(fitting)-1])
	}
	return release, nil
}

// takeTags removes the flag -tags from the arguments, and returns its last value, or else usual. The
// go command heeds only the last -tags, so the user's would otherwise replace ours.
func takeTags(arguments []string, usual string) (tags string, rest []string) {
	tags = usual
	for i := 0; i < len(arguments); i++ {
		name, value, hasValue := strings.Cut(arguments[i], "=")
		switch {
		case name == "-args":
			return tags, append(rest, arguments[i:]...)
		case name != "-tags" && name != "--tags":
			rest = append(rest, arguments[i])
		case hasValue:
			tags = strings.ReplaceAll(value, " ", ",")
		case i+1 < len(arguments):
			i++
			tags = strings.ReplaceAll(arguments[i], " ", ",")
		}
	}
	return tags, rest
}
