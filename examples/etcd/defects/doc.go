// Package defects shows each defect of go.etcd.io/raft/v3 that docs/libraries.md lists. Each test
// scripts the messages, crashes and delays that lead to one defect. The tests need only the
// library, and use it as its documentation describes. A test passes while its defect is there.
package defects
