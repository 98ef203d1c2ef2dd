package main

import (
	"fmt"
	"os/exec"
	"slices"
	"time"
)

// verdicts gives the meaning of the exit codes that both checkers use.
var verdicts = map[int]string{0: "linearizable", 1: "not linearizable", 3: "undecided"}

// result is the verdict of one checker on one file, and the median CPU time of its whole process.
type result struct {
	verdict string
	cpu     time.Duration
}

// race runs the commands with the same arguments in turns, so that a change in the machine's speed affects them
// equally.
func race(commands [][]string, arguments []string, rounds int) ([]result, error) {
	results := make([]result, len(commands))
	times := make([][]time.Duration, len(commands))
	for range rounds {
		for place, words := range commands {
			command := exec.Command(words[0], slices.Concat(words[1:], arguments)...)
			output, err := command.CombinedOutput()
			verdict, hasVerdict := verdicts[command.ProcessState.ExitCode()]
			if !hasVerdict {
				return nil, fmt.Errorf("%s: %w\n%s", command, err, output)
			}
			results[place].verdict = verdict
			times[place] = append(times[place], command.ProcessState.UserTime()+command.ProcessState.SystemTime())
		}
	}
	for place := range results {
		slices.Sort(times[place])
		results[place].cpu = times[place][rounds/2]
	}
	return results, nil
}
