// The settings and the recovered disk that a node is given when it starts or restarts.

package kit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Boot holds the settings and the disk of a node that is starting. The harness has reset the node's
// state machine to the snapshot on that disk, so the node must apply any later entries again.
type Boot struct {
	Node         ID              `json:"node"`
	Now          Time            `json:"now"`
	FirstMembers []ID            `json:"first_members"`
	Variant      string          `json:"variant"` // the [Variant] to run, or empty for the correct Raft
	Seed         uint64          `json:"seed"`
	Raft         Settings        `json:"raft"`
	Options      json.RawMessage `json:"options"` // your own options; unmarshal into About.Options's type
	Disk         Disk            `json:"-"`
}

// HasVariant reports whether the node is to run this [Variant], alone or in a combination such as "a+b".
func (b *Boot) HasVariant(name string) bool {
	return slices.Contains(strings.Split(b.Variant, "+"), name)
}

// Settings holds the Raft timeouts and options of this simulated run. They come from the table
// `raft` of the TOML file that describes the simulated cluster. worlds/normal.toml is such a file,
// and explains each key.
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
	Chunks        uint32  `json:"chunks"`
	StorageErrors bool    `json:"storage_errors"`
	LostDisks     bool    `json:"lost_disks"`
	MaxBytes      uint64  `json:"max_bytes"`
}

// bootCall is the harness's `boot` call, which starts or restarts a node. The harness names each
// entry, snapshot and [Note] that is still on the node's disk by its position in the list of this
// run's writes.
type bootCall struct {
	Boot
	Run     uint
	Failing storageErrors `json:"storage_errors"`
	Stored  struct {
		Term     storedTerm
		Vote     ID
		Snapshot stored
		Entries  []stored
		Note     *uint
	} `json:"disk"`
}

type stored struct{ Data *uint }

// storedTerm is a term as the harness writes it: a number, or a list of a number and a candidate.
type storedTerm uint64

func (t *storedTerm) UnmarshalJSON(text []byte) error {
	var ranked [2]uint64
	if json.Unmarshal(text, &ranked) != nil {
		return json.Unmarshal(text, (*uint64)(t))
	}
	*t = storedTerm(RankedTerm(ranked[0], ID(ranked[1])))
	return nil
}

// parseBoot uses encoding/json and not the faster scanner, because a run has only a few such calls.
func parseBoot(text []byte) (*bootCall, error) {
	call := &bootCall{}
	call.Stored.Vote = Nobody
	err := json.Unmarshal(text, call)
	if err == nil && (call.Node < 0 || call.Node >= MaxNodes) {
		err = fmt.Errorf("there is no node %d", call.Node)
	}
	return call, err
}

// withDisk rebuilds the node's disk from the list of this run's writes.
func (call *bootCall) withDisk(written []Write) (*Boot, error) {
	disk := call.Stored
	call.Disk.Ballot = Ballot{uint64(disk.Term), disk.Vote}
	for _, item := range append([]stored{disk.Snapshot, {disk.Note}}, disk.Entries...) {
		if item.Data == nil {
			continue
		}
		if *item.Data >= uint(len(written)) {
			return nil, fmt.Errorf("nothing was written as %d in this run", *item.Data)
		}
		call.Disk.Write(written[*item.Data])
	}
	return &call.Boot, nil
}
