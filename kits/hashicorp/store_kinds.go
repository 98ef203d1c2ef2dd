// The wrappers in which the library gets the log store, depending on the run and on the user's settings.

package hashicorp

import "github.com/hashicorp/raft"

// cachedEntries is small, so that many reads still reach the store and can fail there.
const cachedEntries = 16

// commitTracking is a log store that also keeps the commit index, which RestoreCommittedLogs needs.
type commitTracking struct{ *store }

func (s commitTracking) StageCommitIndex(index uint64) error {
	s.staged = index
	return nil
}

func (s commitTracking) GetCommitIndex() (uint64, error) { return s.note().commit, nil }

// forLibrary returns the log store to give to the library. In runs with storage errors it lies behind
// the library's LogCache, as in most applications, because a cache and a failed write can disagree.
func (s *store) forLibrary(tracksCommits bool) raft.LogStore {
	if tracksCommits {
		return commitTracking{s}
	} else if s.process.Raft.StorageErrors {
		s.cache, _ = raft.NewLogCache(cachedEntries, s) // only a size of 0 is an error
		return s.cache
	}
	return s
}

// forgetCached empties the cache, by asking it to delete no entry.
func (s *store) forgetCached() {
	if s.cache != nil {
		_ = s.cache.DeleteRange(0, 0)
	}
}
