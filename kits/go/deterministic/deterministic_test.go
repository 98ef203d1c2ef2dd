package deterministic

import (
	"slices"
	"testing"
)

func TestOnlyTheReleasesThatThePatchesFitAreAccepted(t *testing.T) {
	for goVersion, want := range map[string]string{
		"go1.26.8": "go1.26", "go1.27.0 X:nocoverageredesign": "go1.27", "go1.25.1": "", "go1.260.1": "", "": "",
	} {
		if release, err := releaseOf(goVersion); release != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q and %v", goVersion, release, err)
		}
	}
}

func TestTheUsersTagsAreKept(t *testing.T) {
	for _, arguments := range [][]string{{"-tags", "a b", "."}, {"--tags=c", ".", "-tags=a,b"}} {
		if tags, rest := takeTags(arguments, "usual"); tags != "a,b" || !slices.Equal(rest, []string{"."}) {
			t.Errorf("%q gave %q and %q", arguments, tags, rest)
		}
	}
}
