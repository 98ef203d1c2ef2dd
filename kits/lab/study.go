// Works out a solution's layout. Names and types suggest fields, and a rehearsal shows which of those
// behave as the state of Figure 2 must.

package lab

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"raft-mutants/kit/tasks"
)

// sample is one peer's state once every peer has applied a command.
type sample struct {
	me, term, command int
	isLeader          bool
	// numbers has the Raft's integer fields by name, and inEntry those of the log's first element.
	numbers, inEntry map[string]int
	// place is where the command is in the log, or -1, and appliedAt is its index on applyCh.
	place, appliedAt int
}

type studying struct {
	layout
	overrides          map[string]string
	numbers, inEntry   []path
	before, afterwards []sample // the samples before the first snapshot, and after it
	alone              candidacy
}

func study(solution solution, overrides map[string]string) (*layout, error) {
	s := &studying{overrides: overrides}
	var err error
	hang := tasks.Rehearse(1, time.Hour, func() {
		if err = s.rehearse(solution); err == nil {
			err = s.findTerm()
		}
		if err == nil {
			s.alone, err = watchElections(solution, s.numbers, s.Term)
		}
	})
	if hang != nil {
		return nil, fmt.Errorf("on a perfect network, %w. Make the course's tests pass first", hang)
	} else if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.findVote(), s.findCommit(), s.findOffset()); err != nil {
		return nil, err
	}
	s.ShortestWait, s.LongestWait, s.Retry = s.alone.shortest, s.alone.longest, s.alone.retry
	// A solution that shortens its log has reached snapshots, even if it fails to keep them.
	s.HasSnapshots = s.HasSnapshots || s.Offset.Steps != nil
	s.describe()
	return &s.layout, nil
}

func (s *studying) rehearse(solution solution) error {
	r := startRehearsal(solution)
	s.numbers = find(r.raft(0).Type(), isNumber)
	lengths := map[string]int{}
	for _, log := range find(r.raft(0).Type(), isLog) {
		lengths[log.Name] = lengthOf(log.in(r.raft(0)))
	}
	for command := 1; command <= rehearsedCommands; command++ {
		if err := r.commit(command); err != nil {
			return err
		}
		if command == 1 {
			if err := s.findLog(r.raft(0)); err != nil {
				return err
			}
			s.Start = 1 - lengths[s.Log.Name]
		}
		for me := range peers {
			if taken := s.sample(r, me, command); command < snapshotAfter[0] {
				s.before = append(s.before, taken)
			} else if !slices.Contains(snapshotAfter, command) {
				s.afterwards = append(s.afterwards, taken)
			}
		}
	}
	contents := r.peers[0].saved()
	s.Persists, s.HasSnapshots = len(contents.state) > 0, len(contents.snapshot) > 0
	s.SkipsIndexes = s.indexOf(s.before[0]) != s.before[0].appliedAt
	return nil
}

func (s *studying) sample(r *rehearsal, me, command int) sample {
	taken := sample{me: me, command: command, appliedAt: r.indexes[me][command-1]}
	taken.term, taken.isLeader = r.peers[me].raft.GetState()
	log := s.Log.in(r.raft(me))
	taken.numbers, taken.place = numbersOf(s.numbers, r.raft(me)), s.placeOf(command, log)
	if lengthOf(log) > 0 {
		taken.inEntry = numbersOf(s.inEntry, log.Index(0))
	}
	return taken
}

func numbersOf(fields []path, holder reflect.Value) map[string]int {
	numbers := map[string]int{}
	for _, field := range fields {
		numbers[field.Name] = numberAt(field, holder)
	}
	return numbers
}

func (s *studying) placeOf(command int, log reflect.Value) int {
	for place := range lengthOf(log) {
		if int(s.entryIn(log.Index(place)).command) == command {
			return place
		}
	}
	return -1
}

// indexOf returns the log index of a sample's command. The leader never changes in a rehearsal, so the
// commands have consecutive indexes.
func (s *studying) indexOf(taken sample) int { return s.Start + s.before[0].place + taken.command - 1 }

// choose returns the first of the likely fields that passes the test, or the field that the user has
// named. what says what the field must be.
func (s *studying) choose(name, what string, all, likely []path, passes func(path) bool) (path, error) {
	names := func() string {
		var names []string
		for _, field := range all {
			names = append(names, field.Name)
		}
		return cmp.Or(strings.Join(names, ", "), "none")
	}
	if named, isNamed := s.overrides[name]; isNamed {
		place := slices.IndexFunc(all, func(field path) bool { return field.Name == named })
		if place < 0 {
			return path{}, fmt.Errorf("--field %s=%s: there is no such field. The fields of a fitting type are: %s", name, named, names())
		} else if !passes(all[place]) {
			return path{}, fmt.Errorf("--field %s=%s: on a perfect network, that field is not %s", name, named, what)
		}
		return all[place], nil
	}
	if place := slices.IndexFunc(likely, passes); place >= 0 {
		return likely[place], nil
	}
	return path{}, fmt.Errorf("cannot find the field that is %s. Name it with --field %s=FIELD. The fields of a fitting type are: %s", what, name, names())
}

func all(samples []sample, holds func(sample) bool) bool {
	return !slices.ContainsFunc(samples, func(taken sample) bool { return !holds(taken) })
}

func isInterface(t reflect.Type) bool { return t.Kind() == reflect.Interface }

func isLog(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && len(find(t.Elem(), isInterface)) > 0 && len(byName(find(t.Elem(), isNumber), "term")) > 0
}

func (s *studying) findLog(raft reflect.Value) (err error) {
	logs := find(raft.Type(), isLog)
	what := "the log: a slice of structs, each with a command and with a field whose name has `term` in it"
	s.Log, err = s.choose("log", what, logs, byName(logs, "log", "entr", ""), func(field path) bool {
		log := field.in(raft)
		if lengthOf(log) == 0 {
			return false
		}
		element := log.Type().Elem()
		s.inEntry, s.EntryCommand = find(element, isNumber), byName(find(element, isInterface), "command", "cmd", "")[0]
		place, terms := s.placeOf(1, log), byName(s.inEntry, "term")
		isSet := func(term path) bool { return numberAt(term, log.Index(place)) > 0 }
		if place < 0 || !slices.ContainsFunc(terms, isSet) {
			return false
		}
		s.EntryTerm = terms[slices.IndexFunc(terms, isSet)]
		return true
	})
	return err
}

func (s *studying) findTerm() (err error) {
	likely := byName(s.numbers, "currentterm", "curterm", "currterm", "term")
	s.Term, err = s.choose("term", "currentTerm, as GetState returns it", s.numbers, likely, func(field path) bool {
		return all(s.before, func(taken sample) bool { return taken.numbers[field.Name] == taken.term })
	})
	return err
}

// findVote asks little of the field, because a solution that wrongly forgets its vote must be testable.
func (s *studying) findVote() (err error) {
	likely := byName(s.numbers, "votedfor", "votefor", "votedto", "voteto", "votedid", "votedcandidate")
	s.Vote, err = s.choose("vote", "votedFor: a peer's number, or else -1", s.numbers, likely, func(field path) bool {
		isNobody := func(vote int) bool { return vote < 0 || vote >= peers }
		first, last := s.alone.first[field.Name], s.alone.last[field.Name]
		fitsCandidate := last == loner || (isNobody(last) && last == first)
		isOwnNumber := all(s.before, func(taken sample) bool { return taken.numbers[field.Name] == taken.me })
		return fitsCandidate && !isOwnNumber && all(s.before, func(taken sample) bool {
			vote := taken.numbers[field.Name]
			return !taken.isLeader || vote == taken.me || isNobody(vote)
		})
	})
	return err
}

func (s *studying) findCommit() (err error) {
	likely := byName(s.numbers, "commitindex", "commitidx", "committed", "commit")
	s.Commit, err = s.choose("commit", "commitIndex", s.numbers, likely, func(field path) bool {
		s.CommitShift = s.indexOf(s.before[0]) - s.before[0].numbers[field.Name]
		samples := slices.Concat(s.before, s.afterwards)
		if all(samples, func(taken sample) bool { return taken.numbers[field.Name]+s.CommitShift == s.indexOf(taken) }) {
			return true
		}
		s.CommitIsPlace = all(samples, func(taken sample) bool { return taken.numbers[field.Name] == taken.place })
		return s.CommitIsPlace
	})
	return err
}

// findOffset finds the number that tells where a compacted log begins. It is a field of the Raft, or of
// the log's first element.
func (s *studying) findOffset() (err error) {
	firstIndex := func(taken sample) int { return s.indexOf(taken) - taken.place }
	if all(s.afterwards, func(taken sample) bool { return firstIndex(taken) == s.Start }) {
		return nil
	}
	prefix := s.Log.Name + "[0]."
	var inEntry []path
	for _, field := range s.inEntry {
		inEntry = append(inEntry, path{prefix + field.Name, field.Steps})
	}
	numbers := func(taken sample) map[string]int {
		both := maps.Clone(taken.numbers)
		for name, number := range taken.inEntry {
			both[prefix+name] = number
		}
		return both
	}
	fields := slices.Concat(s.numbers, inEntry)
	likely := byName(fields, "included", "snapshot", "base", "offset", "first", "start", "logindex", "index", "")
	what := "the index at which the log begins after a snapshot, such as lastIncludedIndex"
	s.Offset, err = s.choose("offset", what, fields, likely, func(field path) bool {
		s.Shift, s.Unset = firstIndex(s.afterwards[0])-numbers(s.afterwards[0])[field.Name], numbers(s.before[0])[field.Name]
		return all(s.before, func(taken sample) bool { return numbers(taken)[field.Name] == s.Unset }) &&
			all(s.afterwards, func(taken sample) bool { return numbers(taken)[field.Name]+s.Shift == firstIndex(taken) })
	})
	s.OffsetIsInEntry = strings.HasPrefix(s.Offset.Name, prefix)
	return err
}

func (s *studying) describe() {
	fields := fmt.Sprintf("Its fields, checked on a perfect network: term=%s vote=%s log=%s commit=%s", s.Term.Name, s.Vote.Name, s.Log.Name, s.Commit.Name)
	if s.Offset.Steps != nil {
		fields += " offset=" + s.Offset.Name
	}
	s.Description = []string{
		fields + ". If one is wrong, name the right one with --field.",
		fmt.Sprintf("Its election timeout is from %d to %d ms.", s.ShortestWait.Milliseconds(), s.LongestWait.Milliseconds()),
	}
	if !s.HasSnapshots {
		s.Description = append(s.Description, "It saves no snapshot yet, so snapshots are not tested.")
	}
}
