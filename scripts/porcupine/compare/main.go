// Command compare measures `raft-mutants check-history` beside Porcupine, on the files that it is
// given, or else on histories that it generates. It fails if their verdicts contradict each other.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

var (
	binary  = flag.String("binary", "raft-mutants", "the program to measure")
	rival   = flag.String("porcupine", "check", "the program that is built from ../check")
	seed    = flag.Uint64("seed", rand.Uint64N(1_000_000), "the seed of the generated histories; a fresh one by default")
	rounds  = flag.Uint("rounds", 3, "how often each checker runs on each history")
	initial = flag.String("initial", "", "what every key starts as, in JSON, if not as null")
)

// table prints a row for each history, and keeps the ratios of those that both checkers decided.
type table struct{ ratios []float64 }

func main() {
	flag.Parse()
	log.SetFlags(0)
	if *rounds == 0 {
		log.Fatal("--rounds must be at least 1")
	}
	fmt.Printf("CPU time of the whole process, as the median of %d runs.\n\n", *rounds)
	fmt.Printf("%-30s %5s  %-16s %9s %13s %6s\n", "history", "MB", "verdict", "ours, ms", "Porcupine, ms", "ratio")
	var t table
	if err := t.fill(flag.Args()); err != nil {
		log.Fatal(err)
	}
	t.summarise()
}

func (t *table) fill(files []string) error {
	if len(files) == 0 {
		return t.addGenerated()
	}
	for _, file := range files {
		if err := t.add(filepath.Base(file), file); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) addGenerated() error {
	folder, err := os.MkdirTemp("", "histories")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	file, random := filepath.Join(folder, "history"), rand.New(rand.NewPCG(*seed, 0))
	for _, w := range workloads {
		for _, clients := range w.clients {
			good := w.generate(random, clients)
			bad := slices.Clone(good)
			spoil(random, bad)
			for _, history := range [][]event{good, bad} {
				for _, n := range notations {
					if err := os.WriteFile(file, n.write(history, w.hasPairs), 0o600); err != nil {
						return err
					}
					if err := t.add(fmt.Sprintf("%s, %d clients, %s", w.name, clients, n.name), file); err != nil {
						return fmt.Errorf("with --seed %d: %w", *seed, err)
					}
				}
			}
		}
	}
	fmt.Printf("\nThese are the histories of --seed %d.\n", *seed)
	return nil
}

func (t *table) add(name, file string) error {
	stat, err := os.Stat(file)
	if err != nil {
		return err
	}
	arguments := []string{file}
	if *initial != "" {
		arguments = []string{"--initial", *initial, file}
	}
	results, err := race([][]string{{*binary, "check-history"}, {*rival}}, arguments, int(*rounds))
	if err != nil {
		return err
	}
	ours, theirs := results[0], results[1]
	ratio := theirs.cpu.Seconds() / ours.cpu.Seconds()
	outcome := fmt.Sprintf("%6.1f", ratio)
	switch {
	case ours.verdict == "undecided" || theirs.verdict == "undecided":
		outcome = "     -  Porcupine: " + theirs.verdict
	case ours.verdict != theirs.verdict:
		return fmt.Errorf("%s: check-history says %s, and Porcupine says %s", name, ours.verdict, theirs.verdict)
	default:
		t.ratios = append(t.ratios, ratio)
	}
	fmt.Printf("%-30s %5.1f  %-16s %9d %13d %s\n",
		name, float64(stat.Size())/1e6, ours.verdict, ours.cpu.Milliseconds(), theirs.cpu.Milliseconds(), outcome)
	return nil
}

func (t *table) summarise() {
	if len(t.ratios) == 0 {
		return
	}
	var logarithms float64
	for _, ratio := range t.ratios {
		logarithms += math.Log(ratio)
	}
	fmt.Printf("On the %d histories that both decided, Porcupine takes %.1f times as long (geometric mean), and from %.1f to %.1f times.\n",
		len(t.ratios), math.Exp(logarithms/float64(len(t.ratios))), slices.Min(t.ratios), slices.Max(t.ratios))
}
