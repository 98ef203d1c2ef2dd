module raft-mutants/mutate

go 1.22
