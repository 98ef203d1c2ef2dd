package raft

// Persister has only the shape of the course's type of that name.
type Persister struct {
	kept [2][]byte
}

func (p *Persister) Save(state, snapshot []byte) {
	p.kept = [2][]byte{state, snapshot}
}

func (p *Persister) ReadRaftState() []byte { return p.kept[0] }

func (p *Persister) ReadSnapshot() []byte { return p.kept[1] }
