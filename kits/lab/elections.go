// Runs one peer of a solution that nobody answers, to see how it starts elections.

package lab

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"time"
)

const (
	timedElections = 40
	// loner is the number of that peer. It is not 0, which every field holds until it is set.
	loner = peers - 1
)

// candidacy is what a peer that nobody answers has done.
type candidacy struct {
	// first and last are its integer fields by name, as it started and at its last request for a vote.
	first, last map[string]int
	// The shortest and the longest time from one election to the next.
	shortest, longest time.Duration
	// retry is the shortest time after which it repeated a request in the same term, or 0 if it never did.
	retry time.Duration
}

// watchElections tells elections apart by their terms, because a solution may repeat a RequestVote that
// is not answered. With pre-vote the term never rises, and then each request counts as an election.
func watchElections(solution solution, numbers []path, term path) (candidacy, error) {
	var seen candidacy
	var requests, elections []time.Time
	p := solution.prepare(saved{}, func() {})
	solution.start(p, loner, peers, func(to int, _ string, _, _ any) bool {
		if to == 0 && p.raft != nil {
			now := numbersOf(numbers, reflect.ValueOf(p.raft))
			if now[term.Name] > seen.last[term.Name] {
				elections = append(elections, time.Now())
			} else if len(elections) > 0 {
				wait := time.Since(requests[len(requests)-1])
				seen.retry = min(cmp.Or(seen.retry, wait), wait)
			}
			requests, seen.last = append(requests, time.Now()), now
		}
		select {} // Returning would make a solution that retries ask again at once.
	})
	seen.first = numbersOf(numbers, reflect.ValueOf(p.raft))
	for range timedElections {
		if count := len(elections); !await(func() bool { return len(elections) > count }) {
			break
		}
	}
	if len(elections) == 0 {
		await(func() bool { return len(requests) >= timedElections })
		elections = requests
	}
	if len(elections) < timedElections/2 {
		return seen, errors.New("a peer that gets no replies does not keep starting elections. It must start a new one, in a new term, whenever its election timeout passes, without waiting for earlier RequestVote calls to return")
	}
	var waits []time.Duration
	for place, began := range elections[1:] {
		waits = append(waits, began.Sub(elections[place]))
	}
	seen.shortest, seen.longest = slices.Min(waits), slices.Max(waits)
	return seen, nil
}
