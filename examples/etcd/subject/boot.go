// What a node is given as it starts.

package subject

import (
	"encoding/json"
	"fmt"
)

// Boot holds a starting node's settings and disk.
type Boot[R any] struct {
	Node         ID              `json:"node"`
	Now          Time            `json:"now"`
	FirstMembers []ID            `json:"first_members"`
	Variant      string          `json:"variant"` // empty for the correct one
	Seed         uint64          `json:"seed"`
	Raft         Settings        `json:"raft"`
	Options      json.RawMessage `json:"options"` // unmarshal it into the type of About.Options
	Disk         []Slot[R]       `json:"-"`       // oldest first
}

// Settings is the table `raft` of a world.
type Settings struct {
	ElectionMs    [2]Time `json:"election_ms"`
	HeartbeatMs   Time    `json:"heartbeat_ms"`
	Noop          bool    `json:"noop"`
	MaxBatch      uint64  `json:"max_batch"`
	SnapshotEvery uint64  `json:"snapshot_every"`
	Reads         string  `json:"reads"` // "log", "read-index" or "lease"
	PreVote       bool    `json:"pre_vote"`
	Stickiness    bool    `json:"stickiness"`
	CheckQuorum   bool    `json:"check_quorum"`
	Window        int     `json:"window"`
	FollowerReads bool    `json:"follower_reads"`
	ApplyMs       Time    `json:"apply_ms"`
}

// Slot is a place on the disk. If it is not Whole, a crash tore or lost its record.
type Slot[R any] struct {
	Whole  bool
	Record R
}

// parseBoot uses reflection, which is fast enough for the few starts of a run.
func parseBoot[R any](text []byte, records []R) (*Boot[R], error) {
	var call struct {
		Boot[R]
		Slots []struct {
			Whole *uint `json:"whole"`
		} `json:"disk"`
	}
	if err := json.Unmarshal(text, &call); err != nil {
		return nil, err
	}
	call.Disk = make([]Slot[R], len(call.Slots))
	for i, slot := range call.Slots {
		if slot.Whole == nil {
			continue
		}
		if *slot.Whole >= uint(len(records)) {
			return nil, fmt.Errorf("no record %d was written in this run", *slot.Whole)
		}
		call.Disk[i] = Slot[R]{true, records[*slot.Whole]}
	}
	return &call.Boot, nil
}
