// Package labrpc has only the shape of the course's package of that name. It delivers nothing.
package labrpc

type ClientEnd struct {
}

func (e *ClientEnd) Call(svcMeth string, args any, reply any) bool {
	return false
}
