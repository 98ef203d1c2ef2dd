// The patches that make Go's runtime deterministic.

package deterministic

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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
	// A select starts its timers in the order of their channels' addresses, and each start draws a
	// number. Start them in the order of the cases instead.
	{"runtime/select.go", "\t\t\tblockTimerChan(c)\n", ""},
	{"runtime/select.go", "\tnextp = &gp.waiting\n", "\tnextp = &gp.waiting\nfor _, it := range scases { if it.c != nil && it.c.timer != nil { blockTimerChan(it.c) } }\n"},
	// Let the seed decide the iteration order of maps.
	{"runtime/rand.go", "func rand() uint64 {", "func rand() uint64 {\nif running != nil { return running.maps }"},
	// Make math/rand draw from the running node's generator.
	{"math/rand/rand.go", "runtime_rand runtime.rand", "runtime_rand runtime.processRand"},
	{"math/rand/v2/rand.go", "runtime_rand runtime.rand", "runtime_rand runtime.processRand"},
	// A generator that was seeded outside any node, as at start-up, would carry its state from one run
	// to the next. So would the global generator after a call of Seed. Let nodes draw from their own.
	{"math/rand/rand.go", `randseednop.Value() != "0"`, "true"},
	{"math/rand/rand.go", `randautoseed.Value() == "0"`, "false"},
	{"math/rand/rand.go", "func runtime_rand() uint64", "func runtime_rand() uint64\n\n//go:linkname inNode runtime.processIsRunning\nfunc inNode() bool"},
	{"math/rand/rng.go", "type rngSource struct {", "type rngSource struct {\nisOwn bool"},
	{"math/rand/rng.go", "Seed(seed int64) {", "Seed(seed int64) {\nrng.isOwn = inNode()"},
	{"math/rand/rng.go", "Uint64() uint64 {", "Uint64() uint64 {\nif !rng.isOwn && inNode() { return runtime_rand() }"},
	// Remove two uses of the real clock: preempting a goroutine that has run for long, and switching a
	// mutex to its fair mode once a goroutine has waited for long.
	{"runtime/proc.go", "pd.schedwhen+forcePreemptNS <= now", "false"},
	{"runtime/sema.go", "func internal_sync_nanotime() int64 {", "func internal_sync_nanotime() int64 {\nif running != nil { return running.bubble.now }"},
	// When over 256 goroutines are runnable, some wait in the global run queue. Go checks that queue
	// at every 61st goroutine switch since the program began, so earlier runs would affect the order.
	// While a simulated node runs, check the global queue only when the local queue is empty.
	{"runtime/proc.go", "pp.schedtick%61 == 0", "running == nil && pp.schedtick%61 == 0"},
	// Call a hook after each select and each channel receive, and before each send, so that a
	// goroutine can be stalled there.
	{"runtime/select.go", "\treturn casi, recvOK\n", "\tprocessGoesOn()\n\treturn casi, recvOK\n"},
	{"runtime/chan.go", "\tchansend(c, elem, true, sys.GetCallerPC())\n", "\tprocessSends()\n\tchansend(c, elem, true, sys.GetCallerPC())\n"},
	{"runtime/chan.go", "\tchanrecv(c, elem, true)\n", "\tchanrecv(c, elem, true)\n\tprocessGoesOn()\n"},
	{"runtime/chan.go", "= chanrecv(c, elem, true)\n", "= chanrecv(c, elem, true)\n\tprocessGoesOn()\n"},
	// Make an unrecovered panic fail only its own node, and not the whole program.
	{"runtime/panic.go", "\tpreprintpanics(&p)\n", "\tprocessPanics(e)\n\tpreprintpanics(&p)\n"},
}

// changesOfRelease has the patches that differ between the releases of Go, for each release that the
// patches fit. They make the hash keys of maps constant.
var changesOfRelease = map[string][]change{
	"go1.26": hashKeysIn("runtime/alg.go"),
	"go1.27": hashKeysIn("internal/runtime/maps/runtime_alg.go"),
}

func hashKeysIn(file string) []change {
	return []change{
		{file, "key[i] = bootstrapRand()", "key[i] = 0x9E3779B97F4A7C15 * uint64(i+1)"},
		{file, "uintptr(bootstrapRand())", "uintptr(0x9E3779B97F4A7C15*uint64(i+1)) | 1"},
	}
}

// writeOverlay writes patched copies of the files under source into the folder scratch. It returns
// the path of the JSON file that lists them for the flag -overlay.
func writeOverlay(release, source, scratch string) (overlay string, err error) {
	texts := map[string]string{"runtime/process.go": process}
	for _, change := range slices.Concat(changes, changesOfRelease[release]) {
		if texts[change.file] == "" {
			text, err := os.ReadFile(filepath.Join(source, change.file))
			if err != nil {
				return "", err
			}
			texts[change.file] = string(text)
		}
		if strings.Count(texts[change.file], change.old) != 1 {
			return "", fmt.Errorf("%s is not as in %s.0: use an unmodified Go", change.file, release)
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
