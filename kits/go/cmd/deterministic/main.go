// Command deterministic runs the go command with a patched Go runtime, in which the scheduling of
// goroutines depends only on a seed. A simulated run of such a program can be repeated exactly.
//
//	go run raft-mutants/kit/cmd/deterministic build -o subject .
//
// It accepts `build`, `test` and `vet`. The installed Go is not modified: the patched files are
// passed to the go command with its flag -overlay.
package main

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// goVersion is the only release of Go whose runtime the patches below are written for.
const goVersion = "go1.26"

//go:embed _runtime/process.go
var process string

// change is one patch to a file of the standard library. It replaces the text old, which must occur
// exactly once in that file, by the text new.
type change struct{ file, old, new string }

var changes = []change{
	// Let the seed decide which ready case a select takes, and the order of timers that are due
	// together.
	{"runtime/select.go", "cheaprandn(uint32(norder + 1))", "processOrder() % uint32(norder+1)"},
	{"runtime/time.go", "t.rand = cheaprand()", "t.rand = processOrder()"},
	// Let the seed decide the iteration order of maps, and make their hash keys constant.
	{"runtime/rand.go", "func rand() uint64 {", "func rand() uint64 {\nif running != nil { return running.maps }"},
	{"runtime/alg.go", "key[i] = bootstrapRand()", "key[i] = golden * uint64(i+1)"},
	{"runtime/alg.go", "uintptr(bootstrapRand())", "uintptr(golden*uint64(i+1)) | 1"},
	// Make math/rand draw from the running node's generator.
	{"math/rand/rand.go", "runtime_rand runtime.rand", "runtime_rand runtime.processRand"},
	{"math/rand/v2/rand.go", "runtime_rand runtime.rand", "runtime_rand runtime.processRand"},
	// Remove two uses of the real clock: preempting a goroutine that has run for long, and switching a
	// mutex to its fair mode once a goroutine has waited for long.
	{"runtime/proc.go", "pd.schedwhen+forcePreemptNS <= now", "false"},
	{"runtime/sema.go", "func internal_sync_nanotime() int64 {", "func internal_sync_nanotime() int64 {\nif running != nil { return running.bubble.now }"},
	// When over 256 goroutines are runnable, some wait in the global run queue. Go checks that queue
	// at every 61st goroutine switch since the program began, so earlier runs would affect the order.
	// While a simulated node runs, check the global queue only when the local queue is empty.
	{"runtime/proc.go", "pp.schedtick%61 == 0", "running == nil && pp.schedtick%61 == 0"},
	// Call a hook after each select and each channel receive, so that a goroutine can be stalled
	// there.
	{"runtime/select.go", "\treturn casi, recvOK\n", "\tprocessGoesOn()\n\treturn casi, recvOK\n"},
	{"runtime/chan.go", "\tchanrecv(c, elem, true)\n", "\tchanrecv(c, elem, true)\n\tprocessGoesOn()\n"},
	{"runtime/chan.go", "= chanrecv(c, elem, true)\n", "= chanrecv(c, elem, true)\n\tprocessGoesOn()\n"},
	// Make an unrecovered panic fail only its own node, and not the whole program.
	{"runtime/panic.go", "\tpreprintpanics(&p)\n", "\tprocessPanics(e)\n\tpreprintpanics(&p)\n"},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("Give a command of go, as in: go run raft-mutants/kit/cmd/deterministic build -o subject .")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(verb string, arguments []string) error {
	output, err := exec.Command("go", "env", "GOVERSION", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("cannot run go: %w", err)
	}
	version, root, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	if err := fits(version); err != nil {
		return err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	// Go refuses to overlay the files of a toolchain that it has downloaded into the module cache.
	// Reaching the toolchain through a symbolic link avoids that refusal.
	link := filepath.Join(cache, "raft-mutants", fmt.Sprintf("go-%.4x", sha256.Sum256([]byte(root))))
	err = errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(root, link))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	scratch, err := os.MkdirTemp("", "overlay")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	overlay, err := writeOverlay(filepath.Join(link, "src"), scratch)
	if err != nil {
		return err
	}
	flags := []string{verb, "-overlay", overlay, "-tags", "deterministic"}
	command := exec.Command(filepath.Join(link, "bin", "go"), append(flags, arguments...)...)
	command.Env = append(os.Environ(), "GOROOT="+link, "GOTOOLCHAIN=local")
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

func fits(version string) error {
	if !strings.HasPrefix(version, goVersion+".") {
		return fmt.Errorf("the deterministic runtime fits %s, and this is %s: set GOTOOLCHAIN=%[1]s.0", goVersion, version)
	}
	return nil
}

// writeOverlay writes patched copies of the files under source into the folder scratch. It returns
// the path of the JSON file that lists them for the flag -overlay.
func writeOverlay(source, scratch string) (overlay string, err error) {
	texts := map[string]string{"runtime/process.go": process}
	for _, change := range changes {
		if texts[change.file] == "" {
			text, err := os.ReadFile(filepath.Join(source, change.file))
			if err != nil {
				return "", err
			}
			texts[change.file] = string(text)
		}
		if strings.Count(texts[change.file], change.old) != 1 {
			return "", fmt.Errorf("%s is not as in %s.0: use an unmodified Go", change.file, goVersion)
		}
		texts[change.file] = strings.Replace(texts[change.file], change.old, change.new, 1)
	}
	replacements := map[string]string{}
	for file, text := range texts {
		changed := filepath.Join(scratch, strings.ReplaceAll(file, "/", "-"))
		replacements[filepath.Join(source, file)] = changed
		err = errors.Join(err, os.WriteFile(changed, []byte(text), 0o644))
	}
	list, _ := json.Marshal(map[string]any{"Replace": replacements}) // strings can always be marshalled
	overlay = filepath.Join(scratch, "overlay.json")
	return overlay, errors.Join(err, os.WriteFile(overlay, list, 0o644))
}
