//go:build !deterministic

package tasks

// scheduler is a stub for builds with the ordinary Go runtime, so that editors and `go vet` can
// still type-check the program. newScheduler is nil in such a build, and [Main] refuses to run.
type scheduler struct {
	GoesOn    func()
	SendsGoOn bool
	Panicked  func(cause any)
}

func (*scheduler) Step(int64, func()) int64 { return -1 }

var newScheduler func(seed uint64) *scheduler
