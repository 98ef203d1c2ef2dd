// Package defects shows each defect of hashicorp/raft that nobody had reported before. The tests
// need only the library, and no simulator. A test passes while its defect is there.
package defects
