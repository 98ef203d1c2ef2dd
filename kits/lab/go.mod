module raft-mutants/lab

go 1.26

require raft-mutants/kit v0.0.0

replace raft-mutants/kit => ../go
