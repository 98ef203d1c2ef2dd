// Tests of how fast a solution's clock runs.

package lab

import (
	"testing"
	"time"
)

func TestCloseTimeoutsAndQuickRetriesGetAFasterNetwork(t *testing.T) {
	for _, ms := range []struct{ shortest, longest, retry, pace time.Duration }{
		{300, 600, 0, 300}, {300, 400, 0, 200}, {900, 1800, 200, 200}, {900, 1800, 10, 180},
	} {
		const unit = time.Millisecond
		n := node{layout: &layout{ShortestWait: ms.shortest * unit, LongestWait: ms.longest * unit, Retry: ms.retry * unit}}
		if n.pace() != ms.pace*unit {
			t.Errorf("%d: got %v", ms, n.pace())
		}
	}
}
